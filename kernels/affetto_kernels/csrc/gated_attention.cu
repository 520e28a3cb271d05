// A block takes some rows of queries, and each of its warps one head. The heads' results meet in
// shared memory, and then each warp gates and blends its own 64 columns.
#include <device.cuh>

#include "launch.h"

namespace affetto {
namespace {

constexpr int kLanes = 32, kMaxThreads = kLanes * kMaxHeads, kPairedThreads = kLanes * 6;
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

// ---- 16-bit types, on tensor cores ----
//
// A dot product does not care in which order its terms come. So where `mma` would have a lane hold
// scattered pairs of a 64-wide row, lane t of each four holds columns 16 t to 16 t + 15, of both
// operands. Every load and store is then contiguous, with no staging.

constexpr int kTileRows = 16, kPadding = 8;  // The padding spreads rows over the memory banks.

template <int kCount>
struct alignas(kCount < 4 ? 4 * kCount : 16) Pairs {
  uint32_t pair[kCount];
};
using Strip = Pairs<8>;

// This lane's strip of the 64 columns from `column`, or the first pairs of it.
template <typename Part = Strip>
__device__ const Part& strip(const void* matrix, int64_t row, int stride, int column) {
  const int64_t at = row * stride + column + 16 * (threadIdx.x % 4);
  return *reinterpret_cast<const Part*>(static_cast<const uint16_t*>(matrix) + at);
}

template <typename Part>
__device__ void store(void* matrix, int64_t row, int stride, int column, const Part& values) {
  const_cast<Part&>(strip<Part>(matrix, row, stride, column)) = values;
}

// d += A B^T over 64 columns, for rows g and g + 8 of A and row g of B, where g is lane / 4.
template <typename T>
__device__ void multiply(float (&d)[4], const Strip (&a)[2], const Strip& b) {
#pragma unroll
  for (int i = 0; i < 8; i += 2)
    T::mma(d, {a[0].pair[i], a[1].pair[i], a[0].pair[i + 1], a[1].pair[i + 1]}, b.pair[i],
           b.pair[i + 1]);
}

// One head's attention for 16 queries, with the softmax taken online over 16 keys at a time.
template <typename T>
struct Attention {
  Strip query[2];
  float peak[2] = {kNever, kNever}, total[2] = {}, sum[8][4] = {};

  // The values come transposed. Only the first `seen` of the keys count.
  __device__ void add(const Strip (&key)[2], const Strip (&value)[2], int seen) {
    float score[2][4] = {};
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      multiply<T>(score[half], query, key[half]);
#pragma unroll
      for (int i = 0; i < 4; ++i)
        if (8 * half + 2 * int(threadIdx.x % 4) + i % 2 >= seen) score[half][i] = kNever;
    }
    uint32_t weights[4];
#pragma unroll
    for (int r = 0; r < 2; ++r) {
      const float own = fmaxf(fmaxf(score[0][2 * r], score[0][2 * r + 1]),
                              fmaxf(score[1][2 * r], score[1][2 * r + 1]));
      const float top =
          fmaxf(peak[r], kScoreScale * across<4>(own, [](float a, float b) { return fmaxf(a, b); }));
      const float fade = exp2f(peak[r] - top);
      peak[r] = top;
      total[r] *= fade;
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const float x = exp2f(score[half][2 * r] * kScoreScale - top);
        const float y = exp2f(score[half][2 * r + 1] * kScoreScale - top);
        total[r] += x + y;
        weights[2 * half + r] = T::pack(x, y);
      }
#pragma unroll
      for (int j = 0; j < 8; ++j) sum[j][2 * r] *= fade, sum[j][2 * r + 1] *= fade;
    }
#pragma unroll
    for (int j = 0; j < 8; ++j) T::mma(sum[j], weights, value[0].pair[j], value[1].pair[j]);
  }

  __device__ Strip result(int r) const {
    const float share = 1.0f / across<4>(total[r], [](float a, float b) { return a + b; });
    Strip out;
#pragma unroll
    for (int j = 0; j < 8; ++j)
      out.pair[j] = T::pack(sum[j][2 * r] * share, sum[j][2 * r + 1] * share);
    return out;
  }
};

// Several tiles share each load of keys and values, and the next load runs beside their sums.
template <typename T, int kTiles>
__device__ void attend(const AffettoProblem& p, int column, Attention<T> (&tiles)[kTiles]) {
  const int g = threadIdx.x % kLanes / 4, count = key_count(p);
  Strip next_key[2], next_value[2];
  const auto load = [&](int start) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      // Never a row past the length: padding may hold NaN, which a weight of 0 would not remove.
      const int64_t row = int64_t{blockIdx.y} * p.keys + min(start + 8 * half + g, count - 1);
      next_key[half] = strip(p.key, row, p.width, column);
      next_value[half] = strip(p.value, row, p.width, column);
    }
  };
  load(0);
#pragma unroll 1
  for (int start = 0; start < count; start += 16) {
    const Strip key[2] = {next_key[0], next_key[1]};
    Strip value[2];
#pragma unroll
    for (int i = 0; i < 16; ++i) value[i / 8].pair[i % 8] = transpose(next_value[i / 8].pair[i % 8]);
    load(start + 16);
#pragma unroll
    for (auto& tile : tiles) tile.add(key, value, count - start);
  }
}

// How a block works. It takes `kTiles` tiles of rows, `kTogether` at a time through the attention.
// `kSplit` blocks repeat that for the same rows, and each then gates its own part of the columns.
// With `kPaired`, its registers leave room for a second block on the multiprocessor.
template <typename T, int kTiles, int kTogether, int kSplit, bool kPaired>
__global__ void __launch_bounds__(kPaired ? kPairedThreads : kMaxThreads, 1 + kPaired)
    on_tensor_cores(AffettoProblem p) {
  constexpr int kPairs = 8 / kSplit, kUnroll = kSplit < 3 ? kSplit : 3;
  using Part = Pairs<kPairs>;
  const int g = threadIdx.x % kLanes / 4, column = threadIdx.x / kLanes * kHeadWidth;
  const int first = blockIdx.x / kSplit * kTiles * kTileRows, stride = p.width + kPadding;
  const int part = column + blockIdx.x % kSplit * 2 * kPairs;
  void* attended = shared_memory();
  // Rows past the end repeat the last one, and are not written.
  const auto global_row = [&](int row) {
    return int(blockIdx.y) * p.queries + min(first + row, p.queries - 1);
  };

#pragma unroll 1
  for (int row = g; row < kTiles * kTileRows; row += kTogether * kTileRows) {
    Attention<T> tiles[kTogether];
#pragma unroll
    for (int i = 0; i < 2 * kTogether; ++i)
      tiles[i / 2].query[i % 2] = strip(p.query, global_row(row + 8 * i), p.width, column);
    attend(p, column, tiles);
#pragma unroll
    for (int i = 0; i < 2 * kTogether; ++i)
      store(attended, row + 8 * i, stride, column, tiles[i / 2].result(i % 2));
  }

  float logit[kTiles][kPairs][4] = {};
  const auto gate = [&](int offset, auto row_at) {
#pragma unroll kUnroll
    for (int k = 0; k < p.width; k += kHeadWidth) {
      Strip rows[kTiles][2];
#pragma unroll
      for (int i = 0; i < 2 * kTiles; ++i) rows[i / 2][i % 2] = row_at(8 * i + g, k);
#pragma unroll
      for (int j = 0; j < kPairs; ++j) {
        // This order of the weight's rows leaves each lane with the logits of its own strip.
        const Strip weight =
            strip(p.gate_weight, part + g / 2 * 16 + 2 * j + g % 2, 2 * p.width, offset + k);
#pragma unroll
        for (int tile = 0; tile < kTiles; ++tile) multiply<T>(logit[tile][j], rows[tile], weight);
      }
    }
  };
  gate(p.width, [&](int row, int k) { return strip(p.other, global_row(row), p.width, k); });
  __syncthreads();
  gate(0, [&](int row, int k) { return strip(attended, row, stride, k); });

  const Part biases = strip<Part>(p.gate_bias, 0, 0, part);
#pragma unroll
  for (int i = 0; i < 2 * kTiles; ++i) {
    const int row = 8 * i + g;
    if (first + row >= p.queries) continue;
    const Part own = strip<Part>(attended, row, stride, part);
    Part out = strip<Part>(p.other, global_row(row), p.width, part);
#pragma unroll
    for (int j = 0; j < kPairs; ++j) {
      const float2 a = T::unpack(own.pair[j]), b = T::unpack(out.pair[j]);
      const float2 bias = T::unpack(biases.pair[j]);
      out.pair[j] = T::pack(blend(logit[i / 2][j][i % 2 * 2] + bias.x, a.x, b.x),
                            blend(logit[i / 2][j][i % 2 * 2 + 1] + bias.y, a.y, b.y));
    }
    store(p.out, global_row(row), p.width, part, out);
  }
}

template <typename T, int kTiles, int kTogether, int kSplit, bool kPaired = false>
int launch_tiles(const AffettoProblem& p, void* stream) {
  constexpr int rows = kTiles * kTileRows;
  return launch(on_tensor_cores<T, kTiles, kTogether, kSplit, kPaired>,
                dim3((p.queries + rows - 1) / rows * kSplit, p.batch),
                p.width / kHeadWidth * kLanes, rows * (p.width + kPadding) * 2, stream, p);
}

// Reading the gate's matrix is most of a block's time. So few rows are split over many blocks, and
// many rows share a block. Each shape was the fastest in its range on an H100.
template <typename T>
int launch_16_bit(const AffettoProblem& p, void* stream) {
  const int64_t tiles = int64_t{p.batch} * ((p.queries + kTileRows - 1) / kTileRows);
  const int processors = multiprocessors();
  if (8 * tiles <= processors) return launch_tiles<T, 1, 1, 8>(p, stream);
  if (2 * tiles <= processors) return launch_tiles<T, 1, 1, 2>(p, stream);
  if (tiles <= processors) return launch_tiles<T, 1, 1, 1>(p, stream);
  if (tiles <= 2 * processors || p.width / kHeadWidth * kLanes > kPairedThreads)
    return launch_tiles<T, 2, 2, 1>(p, stream);
  return launch_tiles<T, 2, 1, 1, true>(p, stream);
}

// ---- fp32, on the ordinary cores, since TF32 would round its inputs to 10 bits ----

constexpr int kFloatRows = 8;

__device__ float dot(const float4& a, const float4& b) {
  return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}

// A lane scores one key of each 32, and owns two of the head's columns.
__device__ float2 attend_in_fp32(const AffettoProblem& p, int64_t row, int head_column) {
  const int lane = threadIdx.x % kLanes, count = key_count(p);
  const int64_t first_key = int64_t{blockIdx.y} * p.keys;
  const auto at = [&](const void* matrix, int64_t index) {
    return static_cast<const float*>(matrix) + index * p.width + head_column;
  };
  float peak = kNever, total = 0;
  float2 sum = {0, 0};
  for (int start = 0; start < count; start += kLanes) {
    const auto* query = reinterpret_cast<const float4*>(at(p.query, row));
    const auto* key =
        reinterpret_cast<const float4*>(at(p.key, first_key + min(start + lane, count - 1)));
    float score = 0;
    for (int i = 0; i < kHeadWidth / 4; ++i) score += dot(query[i], key[i]);
    score = start + lane < count ? score * kScoreScale : kNever;
    const float top = fmaxf(peak, across<kLanes>(score, [](float a, float b) { return fmaxf(a, b); }));
    const float fade = exp2f(peak - top), own = exp2f(score - top);
    peak = top, total *= fade, sum.x *= fade, sum.y *= fade;
    for (int i = 0; i < min(kLanes, count - start); ++i) {
      const float weight = from_lane(own, i);
      const float2 value = reinterpret_cast<const float2*>(at(p.value, first_key + start + i))[lane];
      total += weight, sum.x += weight * value.x, sum.y += weight * value.y;
    }
  }
  return {sum.x / total, sum.y / total};
}

__global__ void __launch_bounds__(kMaxThreads, 1) in_fp32(AffettoProblem p) {
  const int first = blockIdx.x * kFloatRows, rows = min(kFloatRows, p.queries - first);
  const int column = 2 * threadIdx.x, stride = 2 * p.width;
  const int64_t first_row = int64_t{blockIdx.y} * p.queries + first;
  float* both = static_cast<float*>(shared_memory());
  for (int row = 0; row < rows; ++row) {
    float* own = both + row * stride + column;
    const float* other = static_cast<const float*>(p.other) + (first_row + row) * p.width + column;
    *reinterpret_cast<float2*>(own) =
        attend_in_fp32(p, first_row + row, column / kHeadWidth * kHeadWidth);
    *reinterpret_cast<float2*>(own + p.width) = *reinterpret_cast<const float2*>(other);
  }
  __syncthreads();

  for (int c = column; c < column + 2; ++c) {
    const float4* weights = static_cast<const float4*>(p.gate_weight) + c * (stride / 4);
    float logit[kFloatRows] = {};
    for (int k = 0; k < stride / 4; ++k) {
      const float4 weight = weights[k];
#pragma unroll
      for (int row = 0; row < kFloatRows; ++row)
        if (row < rows) logit[row] += dot(weight, reinterpret_cast<float4*>(both + row * stride)[k]);
    }
#pragma unroll
    for (int row = 0; row < kFloatRows; ++row)
      if (row < rows)
        static_cast<float*>(p.out)[(first_row + row) * p.width + c] =
            blend(logit[row] + static_cast<const float*>(p.gate_bias)[c], both[row * stride + c],
                  both[row * stride + p.width + c]);
  }
}

}  // namespace
}  // namespace affetto

int affetto_gated_attention(const AffettoProblem* problem, void* stream) {
  using namespace affetto;
  const AffettoProblem& p = *problem;
  const int heads = p.width / kHeadWidth;
  if (p.width % kHeadWidth || heads < 1 || heads > kMaxHeads || p.keys < 1 || p.batch < 0 ||
      p.queries < 0)
    return cudaErrorInvalidValue;
  if (!p.batch || !p.queries) return cudaSuccess;
  switch (p.type) {
    case kAffettoHalf:
      return launch_16_bit<Half>(p, stream);
    case kAffettoBfloat16:
      return launch_16_bit<Bfloat16>(p, stream);
    case kAffettoFloat:
      return launch(in_fp32, dim3((p.queries + kFloatRows - 1) / kFloatRows, p.batch),
                    heads * kLanes, kFloatRows * 2 * p.width * sizeof(float), stream, p);
  }
  return cudaErrorInvalidValue;
}
