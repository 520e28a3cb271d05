// The attention in a 16-bit type, on tensor cores, with the softmax taken online.
#pragma once

#include "common.cuh"

namespace affetto {
namespace {

// The softmax of 16 queries so far. A lane has rows lane / 4 and 8 more, as `mma` leaves them.
template <typename T>
struct Softmax {
  float peak[2] = {kNever, kNever}, total[2] = {}, sum[kRowChunks][4] = {};

  // Turns the next keys' scores into their weights. Only the first `seen` of them count.
  template <int kEights>
  __device__ void weigh(float (&score)[kEights][4], int seen) {
    if (seen < 8 * kEights) {
#pragma unroll
      for (int i = 0; i < 4 * kEights; ++i)
        if (i / 4 * 8 + i % 2 >= seen - 2 * int(threadIdx.x % 4)) score[i / 4][i % 4] = kNever;
    }
#pragma unroll
    for (int r = 0; r < 2; ++r) {
      float own = kNever;
#pragma unroll
      for (auto& s : score) own = fmaxf(own, fmaxf(s[2 * r], s[2 * r + 1]));
      own = across<4>(own, [](float a, float b) { return fmaxf(a, b); });
      const float top = fmaxf(peak[r], kScoreScale * own), fade = exp2f(peak[r] - top);
      peak[r] = top, total[r] *= fade;
#pragma unroll
      for (auto& s : sum) s[2 * r] *= fade, s[2 * r + 1] *= fade;
#pragma unroll
      for (auto& s : score) {
        s[2 * r] = exp2f(s[2 * r] * kScoreScale - top);
        s[2 * r + 1] = exp2f(s[2 * r + 1] * kScoreScale - top);
        total[r] += s[2 * r] + s[2 * r + 1];
      }
    }
  }

  __device__ void write(uint4* tile) const {
#pragma unroll
    for (int r = 0; r < 2; ++r) {
      const float share = 1.0f / across<4>(total[r], [](float a, float b) { return a + b; });
#pragma unroll
      for (int j = 0; j < kRowChunks; ++j) {
        uint4* chunk = chunk_of(tile, threadIdx.x % kLanes / 4 + 8 * r, j);
        reinterpret_cast<uint32_t*>(chunk)[threadIdx.x % 4] =
            T::pack(sum[j][2 * r] * share, sum[j][2 * r + 1] * share);
      }
    }
  }
};

// A block takes one head. Each of its warps has `kTiles` times 16 queries, and meets `kKeys` keys
// at a time while the next are copied.
template <typename T, int kWarps, int kTiles, int kKeys, int kResident>
struct Attention {
  static constexpr int kThreads = kWarps * kLanes, kWarpRows = kTiles * kMmaRows;
  static constexpr int kRows = kWarps * kWarpRows, kKeyChunks = kKeys * kRowChunks;

  static __device__ void add(Softmax<T> (&tiles)[kTiles], uint4* queries, uint4* keys, int seen) {
    float score[kTiles][kKeys / 8][4] = {};
    uint32_t a[kTiles][4], b[4];
#pragma unroll
    for (int step = 0; step < kHeadWidth / 16; ++step) {
#pragma unroll
      for (int t = 0; t < kTiles; ++t) load_left(a[t], queries, t * kMmaRows, step);
#pragma unroll
      for (int j = 0; j < kKeys / 8; j += 2) {
        load_right(b, keys, 8 * j, step);
#pragma unroll
        for (int t = 0; t < kTiles; ++t)
          T::mma(score[t][j], a[t], b[0], b[1]), T::mma(score[t][j + 1], a[t], b[2], b[3]);
      }
    }
#pragma unroll
    for (int t = 0; t < kTiles; ++t) tiles[t].weigh(score[t], seen);
    const int lane = threadIdx.x % kLanes;
#pragma unroll
    for (int j = 0; j < kKeys / 8; j += 2) {
#pragma unroll
      for (int i = 0; i < 4 * kTiles; ++i) {
        const float* pair = score[i / 4][j + i % 4 / 2] + i % 2 * 2;
        a[i / 4][i % 4] = T::pack(pair[0], pair[1]);
      }
      uint4* values = keys + kKeyChunks + 8 * j * kRowChunks;
#pragma unroll
      for (int c = 0; c < kRowChunks; c += 2) {
        load_transposed(b, chunk_of(values, lane % 16, c + lane / 16));
#pragma unroll
        for (int t = 0; t < kTiles; ++t)
          T::mma(tiles[t].sum[c], a[t], b[0], b[1]), T::mma(tiles[t].sum[c + 1], a[t], b[2], b[3]);
      }
    }
  }

  static __device__ void run(const AffettoProblem& p) {
    allow_next_kernel();
    const unsigned heads = p.width / kHeadWidth;
    const int column = blockIdx.x % heads * kHeadWidth, first = blockIdx.x / heads * kRows;
    const int count = key_count(p), own_first = threadIdx.x / kLanes * kWarpRows;
    const int64_t first_query = int64_t{blockIdx.y} * p.queries + first;
    uint4 *queries = shared_memory(), *own = queries + own_first * kRowChunks;
    const auto buffer = [&](int step) {
      return queries + kRows * kRowChunks + step % 2 * 2 * kKeyChunks;
    };
    const auto start_keys = [&](int step) {
      // Never a row past the length: padding may hold NaN, which a weight of 0 would not remove.
      const auto rows_of = [&](const void* matrix) {
        const uint4* top = chunk_of(matrix, int64_t{blockIdx.y} * p.keys, p.width, column);
        return
            [=](int row) { return top + min(step * kKeys + row, count - 1) * heads * kRowChunks; };
      };
      start_tile<kKeys, kThreads>(buffer(step), rows_of(p.key));
      start_tile<kKeys, kThreads>(buffer(step) + kKeyChunks, rows_of(p.value));
      end_group();
    };
    // Rows past the end repeat the last one, and are not written.
    const int rows = p.queries - first;
    start_tile<kRows, kThreads>(queries, [&](int row) {
      return chunk_of(p.query, first_query + min(row, rows - 1), p.width, column);
    });
    start_keys(0);

    Softmax<T> tiles[kTiles];
#pragma unroll 1
    for (int step = 0; step * kKeys < count; ++step) {
      finish_all_but<0>();
      __syncthreads();
      if ((step + 1) * kKeys < count) start_keys(step + 1);
      if (own_first < rows) add(tiles, own, buffer(step), count - step * kKeys);
    }

    // The results take the queries' place, so that they can leave in whole rows.
    __syncwarp();
#pragma unroll
    for (int t = 0; t < kTiles; ++t) tiles[t].write(own + t * kMmaRows * kRowChunks);
    __syncwarp();
#pragma unroll
    for (int i = 0; i < kWarpRows; i += kLanes / kRowChunks) {
      const int row = i + threadIdx.x % kLanes / kRowChunks, chunk = threadIdx.x % kRowChunks;
      if (own_first + row < rows)
        chunk_of(p.attended, first_query + own_first + row, p.width, column)[chunk] =
            *chunk_of(own, row, chunk);
    }
  }

  static int start(const AffettoProblem& p, void* stream) {
    const dim3 grid(blocks_for(p.queries, kRows) * (p.width / kHeadWidth), p.batch);
    return launch(kernel_of<Attention, kResident>, grid, kThreads,
                  (kRows * kRowChunks + 4 * kKeyChunks) * sizeof(uint4), stream, p);
  }
};

}  // namespace
}  // namespace affetto
