// The gate's product, its sigmoid and the blend, in a 16-bit type on tensor cores. It never joins
// its two inputs in memory, and takes `other` first, so that it can start while the attention still
// runs.
#pragma once

#include "common.cuh"

namespace affetto {
namespace {

// A block has `kDown` by `kAcross` warps, and each takes `kTiles` times 16 rows by `kGroups` times
// 32 columns. Each step adds 64 terms, and shared memory holds `kStages` steps.
template <typename T, int kDown, int kAcross, int kTiles, int kGroups, int kStages, int kResident>
struct Gate {
  static constexpr int kThreads = kDown * kAcross * kLanes, kGroupWidth = 4 * kChunkWidth;
  static constexpr int kRows = kDown * kTiles * kMmaRows,
                       kColumns = kAcross * kGroups * kGroupWidth;
  static constexpr int kStageChunks = (kRows + kColumns) * kRowChunks;
  using Logits = float[kTiles][4 * kGroups][4];

  // This order of the weight's rows leaves each lane with the logits of one whole chunk of a group.
  static __device__ int column_at(unsigned row) {
    return row / kGroupWidth * kGroupWidth + row % 8 / 2 * 8 + row % kGroupWidth / 8 * 2 + row % 2;
  }

  static __device__ void add(Logits& logit, uint4* rows, uint4* weights) {
#pragma unroll
    for (int step = 0; step < kHeadWidth / 16; ++step) {
      uint32_t a[kTiles][4], b[4];
#pragma unroll
      for (int t = 0; t < kTiles; ++t) load_left(a[t], rows, t * kMmaRows, step);
#pragma unroll
      for (int j = 0; j < 4 * kGroups; j += 2) {
        load_right(b, weights, 8 * j, step);
#pragma unroll
        for (int t = 0; t < kTiles; ++t)
          T::mma(logit[t][j], a[t], b[0], b[1]), T::mma(logit[t][j + 1], a[t], b[2], b[3]);
      }
    }
  }

  static __device__ uint32_t blend_pair(const float* logit, uint32_t biases, uint32_t attended,
                                        uint32_t other) {
    const float2 bias = T::unpack(biases), a = T::unpack(attended), b = T::unpack(other);
    return T::pack(blend(logit[0] + bias.x, a.x, b.x), blend(logit[1] + bias.y, a.y, b.y));
  }

  // Every load comes before the first store, so that none has to wait for another.
  static __device__ void finish(const AffettoProblem& p, const Logits& logit, int first, int left) {
    const int rows = p.batch * p.queries;
    const auto row_of = [&](int i) { return first + threadIdx.x % kLanes / 4 + i / kGroups * 8; };
    const auto column_of = [&](int i) {
      return left + i % kGroups * kGroupWidth + threadIdx.x % 4 * kChunkWidth;
    };
    uint4 out[2 * kTiles * kGroups];
#pragma unroll
    for (int i = 0; i < 2 * kTiles * kGroups; ++i) {
      const int row = min(int(row_of(i)), rows - 1);
      const int column = min(int(column_of(i)), p.width - kChunkWidth), half = i / kGroups % 2 * 2;
      const uint4 bias = *chunk_of(p.gate_bias, 0, 0, column);
      const uint4 a = *chunk_of(p.attended, row, p.width, column);
      const uint4 b = *chunk_of(p.other, row, p.width, column);
      const auto* own = logit[i / kGroups / 2] + i % kGroups * 4;
      out[i] = {
          blend_pair(own[0] + half, bias.x, a.x, b.x), blend_pair(own[1] + half, bias.y, a.y, b.y),
          blend_pair(own[2] + half, bias.z, a.z, b.z), blend_pair(own[3] + half, bias.w, a.w, b.w)};
    }
#pragma unroll
    for (int i = 0; i < 2 * kTiles * kGroups; ++i)
      if (int(row_of(i)) < rows && int(column_of(i)) < p.width)
        *chunk_of(p.out, row_of(i), p.width, column_of(i)) = out[i];
  }

  static __device__ void run(const AffettoProblem& p) {
    const unsigned across = blocks_for(p.width, kColumns), warp = threadIdx.x / kLanes;
    const int first = blockIdx.x / across * kRows, left = blockIdx.x % across * kColumns;
    const int down = warp / kAcross * kTiles * kMmaRows,
              right = warp % kAcross * kGroups * kGroupWidth;
    const int heads = p.width / kHeadWidth, last_row = p.batch * p.queries - 1 - first;
    const unsigned row_chunks = heads * kRowChunks;
    const auto stage = [&](unsigned step) {
      return shared_memory() + step % kStages * kStageChunks;
    };
    // Rows and columns past the end repeat the last, and are not written.
    const auto start_step = [&](int step) {
      if (step < 2 * heads) {
        const bool late = step >= heads;
        const int column = (late ? step - heads : step) * kHeadWidth;
        const uint4* weights = chunk_of(p.gate_weight, 0, 0, late ? column : p.width + column);
        start_tile<kColumns, kThreads>(stage(step) + kRows * kRowChunks, [&](int row) {
          return weights + min(left + column_at(row), p.width - 1) * 2 * row_chunks;
        });
        if (step == heads) await_last_kernel();
        const uint4* rows = chunk_of(late ? p.attended : p.other, first, p.width, column);
        start_tile<kRows, kThreads>(
            stage(step), [&](int row) { return rows + min(row, last_row) * row_chunks; });
      }
      end_group();
    };

#pragma unroll 1
    for (int step = 0; step < kStages - 1; ++step) start_step(step);
    Logits logit = {};
#pragma unroll 1
    for (int step = 0; step < 2 * heads; ++step) {
      finish_all_but<kStages - 2>();
      __syncthreads();
      start_step(step + kStages - 1);
      add(logit, stage(step) + down * kRowChunks, stage(step) + (kRows + right) * kRowChunks);
    }
    finish(p, logit, first + down, left + right);
  }

  static int start(const AffettoProblem& p, void* stream) {
    const dim3 grid(blocks_for(p.batch * p.queries, kRows) * blocks_for(p.width, kColumns), 1);
    return launch(kernel_of<Gate, kResident>, grid, kThreads,
                  kStages * kStageChunks * sizeof(uint4), stream, p, /*early=*/true);
  }
};

}  // namespace
}  // namespace affetto
