// The kernels of examples/threads in CUDA C++, with the same algorithms and
// precision. Each takes its example's arguments, followed by the sizes.
//
// The benchmark tries the long loops in several forms, which macros choose.

#ifdef UNROLL_BY
constexpr int UnrollBy = UNROLL_BY;
#define UNROLL _Pragma("unroll UnrollBy")
#else
#define UNROLL
#endif

// Calls Body for this thread's share of N items. nvcc has several loads in
// flight only if the loop's steps are counted first.
template <typename Function>
static __device__ void forEachInGrid(int N, Function Body) {
  INDEX First = blockIdx.x * blockDim.x + threadIdx.x;
  INDEX Stride = gridDim.x * blockDim.x;
#ifdef COUNTED
  int Steps = (N + Stride - 1 - First) / Stride;
  UNROLL
  for (int Step = 0; Step < Steps; ++Step)
    Body(First + Step * Stride);
#else
  UNROLL
  for (INDEX I = First; I < N; I += Stride)
    Body(I);
#endif
}

extern "C" __global__ void saxpy_kernel(float A, const float *__restrict__ X,
                                        const float *__restrict__ Y,
                                        float *__restrict__ Out, int N) {
  int I = blockIdx.x * blockDim.x + threadIdx.x;
  if (I < N)
    Out[I] = A * X[I] + Y[I];
}

extern "C" __global__ void stencil_kernel(const float *__restrict__ U,
                                          float *__restrict__ Out, int Rows,
                                          int Columns) {
  int J = blockIdx.x * blockDim.x + threadIdx.x;
  int I = blockIdx.y * blockDim.y + threadIdx.y;
  int At = I * Columns + J;
  if (0 < I && I < Rows - 1 && 0 < J && J < Columns - 1)
    Out[At] =
        0.25f * (U[At - Columns] + U[At + Columns] + U[At - 1] + U[At + 1]);
  else if (I < Rows && J < Columns)
    Out[At] = U[At];
}

extern "C" __global__ void matmul_kernel(const float *__restrict__ A,
                                         const float *__restrict__ B,
                                         float *__restrict__ Out, int M, int N,
                                         int K) {
  constexpr int Tile = 16;
  __shared__ float Left[Tile][Tile], Right[Tile][Tile];
  int X = threadIdx.x, Y = threadIdx.y;
  int Column = blockIdx.x * blockDim.x + X, Row = blockIdx.y * blockDim.y + Y;
  float Total = 0;
  for (int Start = 0; Start < K; Start += Tile) {
    Left[Y][X] = Row < M && Start + X < K ? A[Row * K + Start + X] : 0.0f;
    Right[Y][X] =
        Start + Y < K && Column < N ? B[(Start + Y) * N + Column] : 0.0f;
    __syncthreads();
    for (int Step = 0; Step < Tile; ++Step)
      Total += Left[Y][Step] * Right[Step][X];
    __syncthreads();
  }
  if (Row < M && Column < N)
    Out[Row * N + Column] = Total;
}

extern "C" __global__ void transpose_kernel(const float *__restrict__ Source,
                                            float *__restrict__ Out, int Rows,
                                            int Columns) {
  constexpr int Side = 32, RowsAtOnce = 8;
  __shared__ float Tile[Side][Side + 1];
  int X = threadIdx.x, Y = threadIdx.y;
  int Top = blockIdx.y * Side, Left = blockIdx.x * Side;
  for (int I = 0; I < Side; I += RowsAtOnce)
    if (Top + Y + I < Rows && Left + X < Columns)
      Tile[Y + I][X] = Source[(Top + Y + I) * Columns + Left + X];
  __syncthreads();
  for (int I = 0; I < Side; I += RowsAtOnce)
    if (Left + Y + I < Columns && Top + X < Rows)
      Out[(Left + Y + I) * Rows + Top + X] = Tile[X][Y + I];
}

extern "C" __global__ void reduction_kernel(const float *__restrict__ X,
                                            float *__restrict__ Sums, int N) {
  constexpr int Threads = 256;
  __shared__ float Partial[Threads];
  int Thread = threadIdx.x;
  float Total = 0;
  forEachInGrid(N, [&](auto I) { Total += X[I]; });
  Partial[Thread] = Total;
  __syncthreads();
  for (int Half = Threads / 2; Half > 0; Half /= 2) {
    if (Thread < Half)
      Partial[Thread] += Partial[Thread + Half];
    __syncthreads();
  }
  if (Thread == 0)
    Sums[blockIdx.x] = Partial[0];
}

extern "C" __global__ void
histogram_kernel(const unsigned char *__restrict__ Data,
                 int *__restrict__ Counts, int N) {
  constexpr int Bins = 256;
  __shared__ int Own[Bins];
  for (int Value = threadIdx.x; Value < Bins; Value += blockDim.x)
    Own[Value] = 0;
  __syncthreads();
  forEachInGrid(N, [&](auto I) { atomicAdd(&Own[Data[I]], 1); });
  __syncthreads();
  for (int Value = threadIdx.x; Value < Bins; Value += blockDim.x)
    atomicAdd(&Counts[Value], Own[Value]);
}

static __device__ float3 pull(float4 Own, float4 Other) {
  float DX = Other.x - Own.x, DY = Other.y - Own.y, DZ = Other.z - Own.z;
  float Inverse = 1.0f / sqrtf(DX * DX + DY * DY + DZ * DZ + 0.01f);
  float Strength = Other.w * Inverse * Inverse * Inverse;
  return {DX * Strength, DY * Strength, DZ * Strength};
}

extern "C" __global__ void nbody_kernel(const float4 *__restrict__ Bodies,
                                        float3 *__restrict__ Accelerations,
                                        int Count) {
  constexpr int Threads = 128;
  __shared__ float4 Tile[Threads];
  int Thread = threadIdx.x, I = blockIdx.x * blockDim.x + Thread;
  float4 Own = Bodies[min(I, Count - 1)];
  float3 Total = {};
  for (int Start = 0; Start < Count; Start += Threads) {
    Tile[Thread] = Start + Thread < Count ? Bodies[Start + Thread] : float4{};
    __syncthreads();
    UNROLL
    for (int J = 0; J < Threads; ++J) {
      float3 One = pull(Own, Tile[J]);
      Total.x += One.x;
      Total.y += One.y;
      Total.z += One.z;
    }
    __syncthreads();
  }
  if (I < Count)
    Accelerations[I] = Total;
}

static __device__ float normalCdf(float X) {
  return 0.5f * erfcf(-X * 0.70710678f);
}

extern "C" __global__ void black_scholes_kernel(
    const float *__restrict__ Spots, const float *__restrict__ Strikes,
    const float *__restrict__ Years, float Rate, float Volatility,
    float *__restrict__ Calls, float *__restrict__ Puts, int N) {
  int I = blockIdx.x * blockDim.x + threadIdx.x;
  if (I < N) {
    float Spot = Spots[I], Strike = Strikes[I], Time = Years[I];
    float Spread = Volatility * sqrtf(Time);
    float Drift = (Rate + 0.5f * Volatility * Volatility) * Time;
    float D1 = (logf(Spot / Strike) + Drift) / Spread;
    float N1 = normalCdf(D1), N2 = normalCdf(D1 - Spread);
    float Discounted = Strike * expf(-Rate * Time);
    Calls[I] = Spot * N1 - Discounted * N2;
    Puts[I] = Discounted * (1.0f - N2) - Spot * (1.0f - N1);
  }
}

extern "C" __global__ void spmv_kernel(const int *__restrict__ Starts,
                                       const int *__restrict__ Columns,
                                       const float *__restrict__ Values,
                                       const float *__restrict__ X,
                                       float *__restrict__ Out, int Rows) {
  int Row = blockIdx.x * blockDim.x + threadIdx.x;
  if (Row < Rows) {
    float Total = 0;
    UNROLL
    for (int At = Starts[Row]; At < Starts[Row + 1]; ++At)
      Total += Values[At] * X[Columns[At]];
    Out[Row] = Total;
  }
}

static __device__ int escapeTime(float Real, float Imaginary, int Limit) {
  float X = 0, Y = 0;
  UNROLL
  for (int Step = 0; Step < Limit; ++Step) {
    if (X * X + Y * Y > 4.0f)
      return Step;
    float Next = X * X - Y * Y + Real;
    Y = (X + X) * Y + Imaginary;
    X = Next;
  }
  return Limit;
}

extern "C" __global__ void mandelbrot_kernel(float Left, float Top, float Pixel,
                                             int Limit, int *__restrict__ Image,
                                             int Rows, int Columns) {
  int Column = blockIdx.x * blockDim.x + threadIdx.x;
  int Row = blockIdx.y * blockDim.y + threadIdx.y;
  if (Row < Rows && Column < Columns)
    Image[Row * Columns + Column] =
        escapeTime(Left + Column * Pixel, Top + Row * Pixel, Limit);
}
