// All that the kernels need of the hardware. The tests put a CPU version in its place.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cstdint>

namespace affetto {

// Two 16-bit values in a register, and D += A B for A 16 x 16 and B 16 x 8.
#define AFFETTO_FORMAT(Name, Pair, narrow, widen, ptx)                                       \
  struct Name {                                                                              \
    static __device__ uint32_t pack(float x, float y) {                                      \
      const Pair pair = narrow(x, y);                                                        \
      return *reinterpret_cast<const uint32_t*>(&pair);                                      \
    }                                                                                        \
    static __device__ float2 unpack(uint32_t bits) {                                         \
      return widen(*reinterpret_cast<const Pair*>(&bits));                                   \
    }                                                                                        \
    static __device__ void mma(float (&d)[4], const uint32_t (&a)[4], uint32_t b0,           \
                               uint32_t b1) {                                                \
      asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." ptx "." ptx                      \
                   ".f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"              \
                   : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])                          \
                   : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));          \
    }                                                                                        \
  };

AFFETTO_FORMAT(Half, __half2, __floats2half2_rn, __half22float2, "f16")
AFFETTO_FORMAT(Bfloat16, __nv_bfloat162, __floats2bfloat162_rn, __bfloat1622float2, "bf16")

// An 8 x 8 matrix of 16-bit values, of which lane l holds row l / 4, columns 2 (l % 4) and the next.
__device__ inline uint32_t transpose(uint32_t pair) {
  asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(pair));
  return pair;
}

__device__ inline float from_lane(float x, int lane) { return __shfl_sync(~0u, x, lane); }

__device__ inline void* shared_memory() {
  extern __shared__ uint4 bytes[];
  return bytes;
}

inline int multiprocessors() {
  int device = 0, count = 0;
  cudaGetDevice(&device);
  cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device);
  return count;
}

template <typename Problem>
int launch(void (*kernel)(Problem), dim3 grid, int threads, int shared_bytes, void* stream,
           const Problem& problem) {
  cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes);
  kernel<<<grid, threads, shared_bytes, static_cast<cudaStream_t>(stream)>>>(problem);
  return cudaGetLastError();
}

}  // namespace affetto
