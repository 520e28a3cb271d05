// The fused gated cross-attention. `reference.py` defines the operator.
#pragma once

#include <cstdint>

extern "C" {

enum AffettoType : int32_t { kAffettoFloat = 0, kAffettoHalf = 1, kAffettoBfloat16 = 2 };

constexpr int kHeadWidth = 64, kMaxHeads = 8;

// Contiguous device memory, aligned to 16 bytes.
struct AffettoProblem {
  const void *query, *key, *value, *other, *gate_weight, *gate_bias;
  const int32_t* key_lengths;  // Clamped to between 1 and `keys`.
  void* out;
  void* attended;  // Scratch memory of the output's size. fp32 needs none.
  int32_t batch, queries, keys, width;
  AffettoType type;
};

// Returns a cudaError_t. It neither allocates nor waits, so a CUDA graph can capture it.
int affetto_gated_attention(const AffettoProblem* problem, void* stream);
}
