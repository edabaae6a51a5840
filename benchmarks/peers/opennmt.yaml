# The best OpenNMT-py settings we know for Multi30k German to English: 40.6 BLEU after 2,700 steps.
# Paths are relative to the folder of BPE pieces. The benchmarks pass sizes, steps and the decay schedule as options.
data:
  corpus_1: {path_src: train.de, path_tgt: train.en}
save_data: vocab
src_vocab: vocab.de
tgt_vocab: vocab.en
overwrite: true

encoder_type: brnn
decoder_type: rnn
rnn_type: GRU
layers: 1
global_attention: mlp
share_decoder_embeddings: true
param_init: 0
param_init_glorot: true

optim: adam
adam_beta2: 0.98
learning_rate: 0.003
learning_rate_decay: 0.5
max_grad_norm: 1
dropout: [0.15]
label_smoothing: 0.1
seed: 1

batch_type: tokens
batch_size: 1100
normalization: tokens
# One bucket holds the corpus. It is sorted, cut into batches and shuffled, so any run of steps is a random sample.
bucket_size: 29000
num_workers: 0
