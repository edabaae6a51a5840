# Yoyodyne's attention GRU for a pronunciation lexicon, about 1.5M parameters. These settings were not tuned.
# The benchmarks pass the files and the time limit as options.
seed_everything: 1
data:
  model_dir: .
  target_sep: " "
  max_target_length: 40
  batch_size: 32
model:
  class_path: yoyodyne.models.SoftAttentionGRUModel
  init_args:
    embedding_size: 128
    source_encoder:
      class_path: yoyodyne.models.modules.GRUEncoder
      init_args: {embedding_size: 128, hidden_size: 256, bidirectional: true, dropout: 0.3}
    decoder_hidden_size: 256
    decoder_dropout: 0.3
    label_smoothing: 0.1
    optimizer:
      class_path: torch.optim.Adam
      init_args: {lr: 0.001}
trainer:
  accelerator: cpu
  max_epochs: 1000
  gradient_clip_val: 3
  enable_progress_bar: false
  logger:
    - class_path: lightning.pytorch.loggers.CSVLogger
      init_args: {save_dir: .}
checkpoint:
  dirpath: .
  filename: model
  monitor: val_accuracy
  mode: max
