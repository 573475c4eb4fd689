; values[n] = pow(exp(sinf(values[n])), power), with the three functions from libdevice:
;   lowerdeck -mcpu=sm_80 waves.ll --link /usr/local/cuda/nvvm/libdevice/libdevice.10.bc
target triple = "nvptx64-nvidia-cuda"

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare float @__nv_sinf(float)
declare double @__nv_exp(double)
declare double @__nv_pow(double, double)

define ptx_kernel void @waves(ptr %values, double %power) {
  %n = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %place = getelementptr inbounds float, ptr %values, i32 %n
  %angle = load float, ptr %place
  %sine = call float @__nv_sinf(float %angle)
  %wide = fpext float %sine to double
  %grown = call double @__nv_exp(double %wide)
  %raised = call double @__nv_pow(double %grown, double %power)
  %result = fptrunc double %raised to float
  store float %result, ptr %place
  ret void
}
