/* What the programs that run on the mock driver share. They are C and C++. */

#include <stdio.h>
#include <stdlib.h>

#ifdef __cplusplus
#define MAKE(tag, ...) (tag{__VA_ARGS__})
extern "C"
#else
#define MAKE(tag, ...) ((struct tag){__VA_ARGS__})
#endif
    /* The next launch prints its parameters, which have these Python formats.
     */
    void show(const char *formats);

#define DIM(...) MAKE(smalti_dim3, __VA_ARGS__)
#define AT(type, address) ((type *)(address))
#define REPORT(...) puts((__VA_ARGS__) ? "ok" : smalti_last_error())

static char cubin[1 << 20];

static size_t readCubin(const char *path) {
  FILE *file = fopen(path, "rb");
  size_t bytes = fread(cubin, 1, sizeof cubin, file);
  fclose(file);
  return bytes;
}

#define LOAD(name)                                                             \
  struct smalti_kernel *name = NULL;                                           \
  if (!name##_load(cubin, readCubin(#name ".cubin"), 0, &name))                \
  puts(smalti_last_error())
