// GCC 13 and 14 made code refer to these three, which Debian 12's libstdc++ lacks. With copies of
// its own, a shared library can use the process's libstdc++, as one must that passes C++ types.

#include <cstddef>
#include <exception>
#include <ios>
#include <string>

#if __GNUC__ >= 13

// NOLINTBEGIN: the names are libstdc++'s
template void std::string::_M_replace_cold(char*, size_t, const char*, size_t, size_t);

extern "C" [[noreturn]] void __cxa_call_terminate(void* /*exception*/) noexcept {
  std::terminate();
}

// An older library leaves it to each program to start the standard streams.
static const std::ios_base::Init kStreams;
extern "C" void _ZSt21ios_base_library_initv() {}
// NOLINTEND

#endif
