// All that the kernels need of the hardware. The tests put a CPU version in its place.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cstdint>

namespace affetto {

// Two 16-bit values in a register, and D += A B for A 16 x 16 and B 16 x 8.
#define AFFETTO_FORMAT(Name, Pair, narrow, widen, ptx)                                            \
  struct Name {                                                                                   \
    static __device__ uint32_t pack(float x, float y) {                                           \
      const Pair pair = narrow(x, y);                                                             \
      return *reinterpret_cast<const uint32_t*>(&pair);                                           \
    }                                                                                             \
    static __device__ float2 unpack(uint32_t bits) {                                              \
      return widen(*reinterpret_cast<const Pair*>(&bits));                                        \
    }                                                                                             \
    static __device__ void mma(float (&d)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) { \
      asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." ptx "." ptx                           \
                   ".f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"                   \
                   : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])                               \
                   : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));               \
    }                                                                                             \
  };

AFFETTO_FORMAT(Half, __half2, __floats2half2_rn, __half22float2, "f16")
AFFETTO_FORMAT(Bfloat16, __nv_bfloat162, __floats2bfloat162_rn, __bfloat1622float2, "bf16")

// Four 8 x 8 matrices of 16-bit values in shared memory. Lane l names row l % 8 of matrix l / 8,
// and gets row l / 4, columns 2 (l % 4) and the next, of each matrix or of its transpose.
#define AFFETTO_LOAD(name, ptx)                                                         \
  __device__ inline void name(uint32_t (&to)[4], const uint4* row) {                    \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" ptx ".shared.b16 {%0,%1,%2,%3}, [%4];" \
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])                   \
                 : "r"(uint32_t(__cvta_generic_to_shared(row)))                         \
                 : "memory");                                                           \
  }

AFFETTO_LOAD(load_matrices, "")
AFFETTO_LOAD(load_transposed, ".trans")

// Copies from global to shared memory run in the background, in groups.
__device__ inline void start_copy(uint4* to, const uint4* from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
               :
               : "r"(uint32_t(__cvta_generic_to_shared(to))), "l"(from)
               : "memory");
}

__device__ inline void end_group() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <int kGroups>
__device__ void finish_all_but() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kGroups) : "memory");
}

// From sm_90 on, a kernel that is launched `early` starts once the one before it allows that, and
// waits only where it needs that one's results. On older GPUs it starts when that one has ended.
__device__ inline void allow_next_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

__device__ inline void await_last_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

__device__ inline float from_lane(float x, int lane) { return __shfl_sync(~0u, x, lane); }

__device__ inline uint4* shared_memory() {
  extern __shared__ uint4 bytes[];
  return bytes;
}

inline int multiprocessors() {
  int device = 0, count = 1;  // With no GPU, the launch reports the error.
  cudaGetDevice(&device);
  cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device);
  return count;
}

template <typename Problem>
int launch(void (*kernel)(Problem), dim3 grid, int threads, int shared_bytes, void* stream,
           const Problem& problem, bool early = false) {
  cudaFuncAttributes compiled{};
  if (const cudaError_t status = cudaFuncGetAttributes(&compiled, kernel)) return status;
  cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes);
  cudaLaunchAttribute overlap{cudaLaunchAttributeProgrammaticStreamSerialization};
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{grid,
                                  dim3(threads),
                                  size_t(shared_bytes),
                                  static_cast<cudaStream_t>(stream),
                                  &overlap,
                                  early && compiled.ptxVersion >= 90};
  return cudaLaunchKernelEx(&config, kernel, problem);
}

}  // namespace affetto
