// Loads libsndfile and libsoxr at their first call. With their codecs they are ten libraries, whose
// loading would be a quarter of a small command's time. The linker leaves a library out once every
// function that src/speech/audio.cpp takes from it is defined here.
#include <dlfcn.h>
#include <sched.h>
#include <sndfile.h>
#include <soxr.h>

#include "core/require.h"

namespace {

constexpr const char* kSndfile = "libsndfile.so.1";
constexpr const char* kSoxr = "libsoxr.so.0";

void* find_function(const char* library, const char* name) {
  // libsoxr may bring in libgomp, which pins the loading thread to one CPU under OMP_PROC_BIND.
  cpu_set_t allowed;
  const bool known = sched_getaffinity(0, sizeof(allowed), &allowed) == 0;
  void* const handle = dlopen(library, RTLD_LAZY);
  if (known) sched_setaffinity(0, sizeof(allowed), &allowed);
  void* const function = handle == nullptr ? nullptr : dlsym(handle, name);
  if (function == nullptr) covey::fail<covey::Error>("audio needs {}: {}", library, dlerror());
  return function;
}

}  // namespace

#define COVEY_FORWARD(LIBRARY, NAME, ...)                                                      \
  static const auto real = reinterpret_cast<decltype(&(NAME))>(find_function(LIBRARY, #NAME)); \
  return real(__VA_ARGS__)

SNDFILE* sf_open_virtual(SF_VIRTUAL_IO* sfvirtual, int mode, SF_INFO* sfinfo, void* user_data) {
  COVEY_FORWARD(kSndfile, sf_open_virtual, sfvirtual, mode, sfinfo, user_data);
}
int sf_close(SNDFILE* sndfile) { COVEY_FORWARD(kSndfile, sf_close, sndfile); }
int sf_error(SNDFILE* sndfile) { COVEY_FORWARD(kSndfile, sf_error, sndfile); }
const char* sf_strerror(SNDFILE* sndfile) { COVEY_FORWARD(kSndfile, sf_strerror, sndfile); }
sf_count_t sf_readf_float(SNDFILE* sndfile, float* ptr, sf_count_t frames) {
  COVEY_FORWARD(kSndfile, sf_readf_float, sndfile, ptr, frames);
}
SF_CHUNK_ITERATOR* sf_get_chunk_iterator(SNDFILE* sndfile, const SF_CHUNK_INFO* chunk_info) {
  COVEY_FORWARD(kSndfile, sf_get_chunk_iterator, sndfile, chunk_info);
}
int sf_get_chunk_size(const SF_CHUNK_ITERATOR* it, SF_CHUNK_INFO* chunk_info) {
  COVEY_FORWARD(kSndfile, sf_get_chunk_size, it, chunk_info);
}
int sf_get_chunk_data(const SF_CHUNK_ITERATOR* it, SF_CHUNK_INFO* chunk_info) {
  COVEY_FORWARD(kSndfile, sf_get_chunk_data, it, chunk_info);
}

soxr_error_t soxr_oneshot(double input_rate, double output_rate, unsigned num_channels,
                          soxr_in_t in, size_t ilen, size_t* idone, soxr_out_t out, size_t olen,
                          size_t* odone, const soxr_io_spec_t* io,
                          const soxr_quality_spec_t* quality, const soxr_runtime_spec_t* runtime) {
  COVEY_FORWARD(kSoxr, soxr_oneshot, input_rate, output_rate, num_channels, in, ilen, idone, out,
                olen, odone, io, quality, runtime);
}
