# The learner's commands are 8 muscle activations, with velum, glottis and breath beside them.
_target_: vocallearn.simulators.Muscles.load
