# @package _global_
iterations: 10
model:
  inverse:
    hidden_size: 800
    washout: 6
    ridge: 1.0
    forgetting: 0.6  # so that babbling, and then early attempts, give way to better ones
practice:
  budget: 16
  rounds: 1
  rehearsal:
    posture_weight: 0.3
    smoothness_weight: 6.0
  strategies:
    recall: null
    polish:
      steps: 40
      rate: 0.05
