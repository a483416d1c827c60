"""LightningModules, one for each kind of experiment. Each works in any `lightning.Trainer`."""

from vocallearn.training.cross_validation import CrossValidation
from vocallearn.training.ear_fitting import EarFitting
from vocallearn.training.fit_refinement import FitRefinement
from vocallearn.training.gradient_refinement import GradientRefinement
from vocallearn.training.imitation_task import SupervisedLearning
from vocallearn.training.perturbation import PerturbationTrials
from vocallearn.training.refinement import Refinement
from vocallearn.training.tracking import Tracking
from vocallearn.training.tube_fitting import TubeFitting

__all__ = [
    "CrossValidation",
    "EarFitting",
    "FitRefinement",
    "GradientRefinement",
    "PerturbationTrials",
    "Refinement",
    "SupervisedLearning",
    "Tracking",
    "TubeFitting",
]
