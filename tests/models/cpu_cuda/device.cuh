// Stands in for the kernel's own device.cuh. Each CUDA thread is a real one, and blocks run in turn.
// Register layouts follow the PTX manual's m16n8k16 fragments.
#pragma once

#include <pthread.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <deque>
#include <thread>
#include <utility>
#include <vector>

#define __global__
#define __device__
#define __host__
#define __launch_bounds__(...)

using std::max, std::min;
enum { cudaSuccess, cudaErrorInvalidValue };
struct alignas(8) float2 { float x, y; };
struct alignas(16) float4 { float x, y, z, w; };
struct alignas(16) uint4 { uint32_t x, y, z, w; };
struct dim3 { unsigned x, y; };

constexpr uint4 kNans{~0u, ~0u, ~0u, ~0u};    // In every type.
constexpr int kLeastSharedBytes = 99 * 1024;  // The most for a block on sm_86, 89 and 120.

// Not std::barrier, whose shared pool of waiters orders all threads and so hides races from TSan.
struct Barrier {
  pthread_barrier_t handle;
  explicit Barrier(unsigned threads) { pthread_barrier_init(&handle, nullptr, threads); }
  void arrive_and_wait() { pthread_barrier_wait(&handle); }
};

struct Warp {
  Barrier met{32};
  uint32_t registers[2][32][6];  // Two sets in turn, so that an exchange needs one barrier.
};

inline thread_local dim3 threadIdx, blockIdx;
inline thread_local Warp* warp;
inline thread_local Barrier* block_met;
inline thread_local uint4* block_memory;
inline thread_local int exchanges;

inline void __syncthreads() {
#ifndef WITHOUT_BLOCK_BARRIER
  block_met->arrive_and_wait();
#endif
}

inline void __syncwarp() { warp->met.arrive_and_wait(); }

namespace affetto {

inline const auto& exchange(std::initializer_list<uint32_t> own) {
  auto& all = warp->registers[exchanges++ % 2];
  std::copy(own.begin(), own.end(), all[threadIdx.x % 32]);
  warp->met.arrive_and_wait();
  return all;
}

template <typename Scalar>
struct Format {
  static uint32_t pack(float x, float y) { return Scalar::narrow(x) | Scalar::narrow(y) << 16; }
  static float2 unpack(uint32_t bits) { return {Scalar::widen(bits), Scalar::widen(bits >> 16)}; }
  static void mma(float (&d)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
    const auto& all = exchange({a[0], a[1], a[2], a[3], b0, b1});
    const int lane = threadIdx.x % 32;
    for (int i = 0; i < 4; ++i) {
      const int row = lane / 4 + i / 2 * 8, column = lane % 4 * 2 + i % 2;
      for (int k = 0; k < 16; k += 2) {
        const float2 left = unpack(all[row % 8 * 4 + k % 8 / 2][row / 8 + k / 8 * 2]);
        const float2 right = unpack(all[column * 4 + k % 8 / 2][4 + k / 8]);
        d[i] += left.x * right.x + left.y * right.y;
      }
    }
  }
};

struct Fp16 {
  static uint32_t narrow(float x) { return std::bit_cast<uint16_t>(_Float16(x)); }
  static float widen(uint16_t bits) { return std::bit_cast<_Float16>(bits); }
};

struct Bf16 {
  static uint32_t narrow(float x) {
    const auto bits = std::bit_cast<uint32_t>(x);
    return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  }
  static float widen(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

using Half = Format<Fp16>;
using Bfloat16 = Format<Bf16>;

inline void load_matrices(uint32_t (&to)[4], const uint4* row) {
  const auto& all = exchange({row->x, row->y, row->z, row->w});
  for (int i = 0; i < 4; ++i) to[i] = all[8 * i + threadIdx.x % 32 / 4][threadIdx.x % 4];
}

inline void load_transposed(uint32_t (&to)[4], const uint4* row) {
  const auto& all = exchange({row->x, row->y, row->z, row->w});
  const int column = threadIdx.x % 32 / 4, first = threadIdx.x % 4 * 2;
  const auto at = [&](int r) { return all[r][column / 2] >> column % 2 * 16 & 0xffff; };
  for (int i = 0; i < 4; ++i) to[i] = at(8 * i + first) | at(8 * i + first + 1) << 16;
}

// A copy spoils its target at once, and arrives only when it is waited for.
using Copies = std::vector<std::pair<uint4*, uint4>>;
inline thread_local Copies open_group;
inline thread_local std::deque<Copies> groups;

inline void start_copy(uint4* to, const uint4* from) {
  *to = kNans;
  open_group.emplace_back(to, *from);
}

inline void end_group() { groups.push_back(std::exchange(open_group, {})); }

template <int kGroups>
void finish_all_but() {
  for (; groups.size() > kGroups; groups.pop_front())
    for (const auto& [to, chunk] : groups.front()) *to = chunk;
}

// Kernels run in turn, as they do before sm_90.
inline void allow_next_kernel() {}
inline void await_last_kernel() {}

inline float from_lane(float x, int lane) {
  return std::bit_cast<float>(exchange({std::bit_cast<uint32_t>(x)})[lane][0]);
}

inline uint4* shared_memory() { return block_memory; }

inline int multiprocessors() { return 1; }

template <typename Problem>
int launch(void (*kernel)(Problem), dim3 grid, int threads, int shared_bytes, void*,
           const Problem& problem, bool = false) {
  if (shared_bytes > kLeastSharedBytes) return cudaErrorInvalidValue;
  std::vector<uint4> memory(shared_bytes / sizeof(uint4), kNans);
  std::deque<Warp> warps(threads / 32);
  Barrier met(threads), finished(threads);
  std::vector<std::jthread> running;
  for (unsigned thread = 0; thread < unsigned(threads); ++thread)
    running.emplace_back([&, thread] {
      threadIdx = {thread, 0}, warp = &warps[thread / 32];
      block_met = &met, block_memory = memory.data();
      for (unsigned block = 0; block < grid.x * grid.y; ++block) {
        blockIdx = {block % grid.x, block / grid.x};
        kernel(problem);
        finished.arrive_and_wait();
      }
    });
  return cudaSuccess;
}

}  // namespace affetto
