constexpr int TILE = 16;

static __device__ int thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <typename T, typename Join> __device__ T across_warp(T value, Join join) {
    for (int distance = warpSize / 2; distance > 0; distance /= 2)
        value = join(value, __shfl_xor_sync(~0u, value, distance));
    return value;
}

// One warp takes each row.
extern "C" __global__ void softmax(float *__restrict__ out, const float *__restrict__ rows, int width) {
    const int start = blockIdx.x * width;
    float most = -INFINITY, sum = 0;
    for (int n = threadIdx.x; n < width; n += warpSize) most = fmaxf(most, rows[start + n]);
    most = across_warp(most, [](float a, float b) { return fmaxf(a, b); });
    for (int n = threadIdx.x; n < width; n += warpSize) sum += expf(rows[start + n] - most);
    sum = across_warp(sum, [](float a, float b) { return a + b; });
    for (int n = threadIdx.x; n < width; n += warpSize) out[start + n] = expf(rows[start + n] - most) / sum;
}

// The size is a multiple of the tile's.
extern "C" __global__ void matmul(float *product, const float *left, const float *right, int size) {
    __shared__ float a[TILE][TILE], b[TILE][TILE];
    const int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
    float sum = 0;
    for (int start = 0; start < size; start += TILE) {
        a[y][x] = left[row * size + start + x];
        b[y][x] = right[(start + y) * size + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += a[y][k] * b[k][x];
        __syncthreads();
    }
    product[row * size + column] = sum;
}

extern "C" __global__ void histogram(unsigned *bins, const unsigned char *bytes, int count) {
    __shared__ unsigned own[256];
    for (int n = threadIdx.x; n < 256; n += blockDim.x) own[n] = 0;
    __syncthreads();
    for (int n = thread(); n < count; n += gridDim.x * blockDim.x) atomicAdd(&own[bytes[n]], 1);
    __syncthreads();
    for (int n = threadIdx.x; n < 256; n += blockDim.x) atomicAdd(&bins[n], own[n]);
}

extern "C" __global__ void call_prices(double *prices, const double *spots, double strike, double rate, double spread) {
    const double spot = spots[thread()];
    const double above = (log(spot / strike) + rate) / spread + spread / 2;
    prices[thread()] = spot * normcdf(above) - strike * exp(-rate) * normcdf(above - spread);
}
