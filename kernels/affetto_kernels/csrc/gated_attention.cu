// The operator's entry point, which chooses the kernels and the shapes of their blocks.
#include "attention.cuh"
#include "fp32.cuh"
#include "gate.cuh"

namespace affetto {
namespace {

template <typename Attention, typename Gate>
int launch_both(const AffettoProblem& p, void* stream) {
  const int status = Attention::start(p, stream);
  return status ? status : Gate::start(p, stream);
}

// Few rows are spread over many small blocks, and many rows share the loads of a large one.
// `gpu_check.py --tune` chose these shapes on an H100.
template <typename T>
int launch_16_bit(const AffettoProblem& p, void* stream) {
  const int64_t load = int64_t{p.batch} * p.queries * (p.width / kHeadWidth) / multiprocessors();
  if (load < 31)
    return launch_both<Attention<T, 4, 1, 80, 2>, Gate<T, 2, 2, 1, 1, 4, 1>>(p, stream);
  if (load < 123)
    return launch_both<Attention<T, 2, 1, 48, 1>, Gate<T, 2, 2, 2, 1, 3, 4>>(p, stream);
  if (load < 771)
    return launch_both<Attention<T, 4, 1, 80, 4>, Gate<T, 2, 2, 2, 1, 4, 1>>(p, stream);
  return launch_both<Attention<T, 4, 1, 80, 4>, Gate<T, 2, 2, 3, 2, 3, 2>>(p, stream);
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
      return launch_fp32(p, stream);
  }
  return cudaErrorInvalidValue;
}
