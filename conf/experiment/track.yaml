# @package _global_
# Huang and Er 2013, completed and with the best settings.
defaults:
  - override /data: synthetic_ema
  - override /model: fuzzy
  - override /task: tracking

objective: position_rmse_mm
targets: inverse
baselines: true
law:
  _target_: vocallearn.control.loop.AdaptiveLaw
  rate: 0.02
  normalised: true

# `plant` takes MassSpringTract's keywords. Gains are [K_p, K_i, K_d]; `retuned` is for PID alone.
conditions:
  nominal:
    plant: {mismatch: 1.0, stiffening: 0.0, contact_stiffness: 0.0, sensor_noise: 0.0, delay: 0.0}
    gains: [25, 30, 0.01]
    retuned: [50, 20000, 0.1]
  soft:
    plant: {mismatch: 0.7}
    gains: [25, 20000, 0.1]
    retuned: [25, 20000, 0.1]
  stiff:
    plant: {mismatch: 1.3}
    gains: [25, 20000, 0.1]
  noisy:
    plant: {sensor_noise: 0.3}
  delay_50ms:
    plant: {delay: 0.05}
    gains: [6, 30, 0.02]
    retuned: [10, 300, 0.1]
  nonlinear_20ms:
    plant: {stiffening: 0.6, contact_stiffness: 3.0, delay: 0.02}
    gains: [6, 30, 0.02]
    retuned: [10, 600, 0.1]
