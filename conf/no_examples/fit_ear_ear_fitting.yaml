# @package _global_
data:
  examples: null
