# 1 "kernels.cl"
typedef struct { float3 origin; uchar16 mask; half weight; } ray;
typedef float wide __attribute__((ext_vector_type(8)));
constant int limit = 'a' + 0x10; /* ignored */
kernel void trace(global ray *rays, local int *scratch, ray first, size_t count);
wide blend(wide a, private const ray *r, bool on); // a comment
