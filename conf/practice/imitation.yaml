_target_: vocallearn.tasks.practice.base.LearnFromImitations
body: ${simulator}
