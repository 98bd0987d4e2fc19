// Launches a kernel many times with nothing but the driver's own call.

typedef int Launch(void *Function, unsigned GridX, unsigned GridY,
                   unsigned GridZ, unsigned BlockX, unsigned BlockY,
                   unsigned BlockZ, unsigned SharedBytes, void *Stream,
                   void **Parameters, void **Extra);

// Returns the driver's first error, or zero.
int launchMany(Launch *LaunchKernel, void *Function, void *Stream, int Count) {
  void *A = 0, *B = 0, *Out = 0;
  void *Parameters[] = {&A, &B, &Out};
  int Status = 0;
  for (int I = 0; I < Count && !Status; ++I)
    Status =
        LaunchKernel(Function, 1, 1, 1, 128, 1, 1, 0, Stream, Parameters, 0);
  return Status;
}
