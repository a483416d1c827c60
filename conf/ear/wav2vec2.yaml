_target_: vocallearn.features.SpeechEncoder
model: facebook/wav2vec2-base-960h  # a hub id or a folder: wav2vec 2.0, HuBERT or WavLM
layers: [3, 6, 8]
