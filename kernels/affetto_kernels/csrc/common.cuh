// What the kernels share: the operator's arithmetic, and tiles in shared memory.
#pragma once

#include <device.cuh>

#include "launch.h"

namespace affetto {
namespace {

constexpr int kLanes = 32;
constexpr float kScoreScale = 0.125f * 1.44269504f;  // 1 / sqrt(64), for exp2.
constexpr float kNever = -1e30f;

__device__ int key_count(const AffettoProblem& p) {
  return max(1, min(p.key_lengths[blockIdx.y], p.keys));
}

__device__ float blend(float logit, float attended, float other) {
  return other + (attended - other) / (1.0f + expf(-logit));
}

// Over `kWidth` neighbouring lanes.
template <int kWidth, typename Combine>
__device__ float across(float x, Combine combine) {
#pragma unroll
  for (int step = 1; step < kWidth; step *= 2)
    x = combine(x, from_lane(x, threadIdx.x % kLanes ^ step));
  return x;
}

__host__ __device__ constexpr int blocks_for(int count, int each) {
  return (count + each - 1) / each;
}

// Its registers leave room for `kResident` blocks on a multiprocessor.
template <typename Block, int kResident>
__global__ void __launch_bounds__(Block::kThreads, kResident) kernel_of(AffettoProblem p) {
  Block::run(p);
}

// A chunk is eight 16-bit values, and a tile's row is 64 of them. One `mma` takes 16 rows.
constexpr int kChunkWidth = 8, kRowChunks = kHeadWidth / kChunkWidth, kMmaRows = 16;

// Each of eight rows has its chunks in another order, so that a column of them spans all the banks.
__device__ uint4* chunk_of(uint4* tile, unsigned row, unsigned chunk) {
  return tile + row * kRowChunks + (chunk ^ row % kRowChunks);
}

__device__ uint4* chunk_of(const void* matrix, int64_t row, int stride, int column) {
  return static_cast<uint4*>(const_cast<void*>(matrix)) + row * (stride / kChunkWidth) +
         unsigned(column) / kChunkWidth;
}

// The whole block starts to fill a tile. `source` gives the first chunk of each row.
template <int kRows, int kThreads, typename Source>
__device__ void start_tile(uint4* tile, Source source) {
  constexpr int kAtOnce = kThreads / kRowChunks;
  const int chunk = threadIdx.x % kRowChunks, own = threadIdx.x / kRowChunks;
#pragma unroll
  for (int first = 0; first < kRows; first += kAtOnce)
    if (first + kAtOnce <= kRows || first + own < kRows)
      start_copy(chunk_of(tile, first + own, chunk), source(first + own) + chunk);
}

// The 16 rows from `first`, at the `step`th 16 of their columns, as the A of one `mma`.
__device__ void load_left(uint32_t (&a)[4], uint4* tile, int first, int step) {
  const int lane = threadIdx.x % kLanes;
  load_matrices(a, chunk_of(tile + first * kRowChunks, lane % 16, 2 * step + lane / 16));
}

// The same, as the transposed Bs of two.
__device__ void load_right(uint32_t (&b)[4], uint4* tile, int first, int step) {
  const int lane = threadIdx.x % kLanes;
  load_matrices(
      b, chunk_of(tile + first * kRowChunks, lane / 16 * 8 + lane % 8, 2 * step + lane / 8 % 2));
}

}  // namespace
}  // namespace affetto
