# @package _global_
# Teaches the encoder to hear through noise, and writes adapter.safetensors for `ear.adapter`.
defaults:
  - override /data: recordings
  - override /task: ear_fitting
