// Preloaded into Triton, this stalls threads just after they have written a stream's response, as a
// busy machine sometimes does. The addresses are those of `WriteResponseIfReady` in the wheel's binary.
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <cstdlib>

extern "C" int pthread_mutex_unlock(pthread_mutex_t* mutex) {
  static int (*unlock)(pthread_mutex_t*);
  if (!unlock) unlock = reinterpret_cast<decltype(unlock)>(dlsym(RTLD_NEXT, "pthread_mutex_unlock"));
  const int status = unlock(mutex);
  const auto caller = reinterpret_cast<unsigned long>(__builtin_return_address(0));
  const auto offset = caller - (getauxval(AT_PHDR) & ~0xFFFul);
  const bool in_triton = !strcmp(program_invocation_short_name, "tritonserver");
  if (in_triton && offset >= 0x2077A0 && offset < 0x207A11 && rand() % 4 == 0) usleep(rand() % 6000);
  return status;
}
