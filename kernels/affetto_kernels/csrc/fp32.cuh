// The whole operator in fp32, on the ordinary cores, since TF32 would round its inputs to 10 bits.
// A block takes some rows of queries, and each of its warps one head. The heads' results meet in
// shared memory, and then each warp gates and blends its own 64 columns.
#pragma once

#include "common.cuh"

namespace affetto {
namespace {

constexpr int kFloatRows = 8, kMaxThreads = kLanes * kMaxHeads;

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
    const float top =
        fmaxf(peak, across<kLanes>(score, [](float a, float b) { return fmaxf(a, b); }));
    const float fade = exp2f(peak - top), own = exp2f(score - top);
    peak = top, total *= fade, sum.x *= fade, sum.y *= fade;
    for (int i = 0; i < min(kLanes, count - start); ++i) {
      const float weight = from_lane(own, i);
      const float2 value =
          reinterpret_cast<const float2*>(at(p.value, first_key + start + i))[lane];
      total += weight, sum.x += weight * value.x, sum.y += weight * value.y;
    }
  }
  return {sum.x / total, sum.y / total};
}

__global__ void __launch_bounds__(kMaxThreads, 1) in_fp32(AffettoProblem p) {
  const int first = blockIdx.x * kFloatRows, rows = min(kFloatRows, p.queries - first);
  const int column = 2 * threadIdx.x, stride = 2 * p.width;
  const int64_t first_row = int64_t{blockIdx.y} * p.queries + first;
  float* both = reinterpret_cast<float*>(shared_memory());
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
        if (row < rows)
          logit[row] += dot(weight, reinterpret_cast<float4*>(both + row * stride)[k]);
    }
#pragma unroll
    for (int row = 0; row < kFloatRows; ++row)
      if (row < rows)
        static_cast<float*>(p.out)[(first_row + row) * p.width + c] =
            blend(logit[row] + static_cast<const float*>(p.gate_bias)[c], both[row * stride + c],
                  both[row * stride + p.width + c]);
  }
}

int launch_fp32(const AffettoProblem& p, void* stream) {
  return launch(in_fp32, dim3(blocks_for(p.queries, kFloatRows), p.batch),
                p.width / kHeadWidth * kLanes, kFloatRows * 2 * p.width * sizeof(float), stream, p);
}

}  // namespace
}  // namespace affetto
