/* lowerdeck: LLVM IR to PTX, through the API of NVIDIA's libNVVM.
 *
 * Create a program, add modules, compile, and fetch the result or the log. Any thread may make any call. A null
 * program gives NVVM_ERROR_INVALID_PROGRAM, and a null where data is needed gives NVVM_ERROR_INVALID_INPUT. */

#ifndef LOWERDECK_NVVM_H
#define LOWERDECK_NVVM_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    NVVM_SUCCESS = 0,
    NVVM_ERROR_OUT_OF_MEMORY = 1,
    NVVM_ERROR_PROGRAM_CREATION_FAILURE = 2, /* never given */
    NVVM_ERROR_IR_VERSION_MISMATCH = 3,      /* never given */
    NVVM_ERROR_INVALID_INPUT = 4,
    NVVM_ERROR_INVALID_PROGRAM = 5,
    NVVM_ERROR_INVALID_IR = 6,
    NVVM_ERROR_INVALID_OPTION = 7,
    NVVM_ERROR_NO_MODULE_IN_PROGRAM = 8,
    NVVM_ERROR_COMPILATION = 9,
    NVVM_ERROR_CANCELLED = 10 /* never given */
} nvvmResult;

typedef struct _nvvmProgram *nvvmProgram;

/* The result's name. The string is static. */
const char *nvvmGetErrorString(nvvmResult result);

/* The versions of the API, and of NVVM IR and its debug metadata. Any pointer may be null. */
nvvmResult nvvmVersion(int *major, int *minor);
nvvmResult nvvmIRVersion(int *ir_major, int *ir_minor, int *debug_major, int *debug_minor);

/* The newest LLVM whose IR can be compiled for `arch`, such as "compute_80". */
nvvmResult nvvmLLVMVersion(const char *arch, int *major);

nvvmResult nvvmCreateProgram(nvvmProgram *program);

/* Frees *program, which no other thread may be using, and sets it to null. */
nvvmResult nvvmDestroyProgram(nvvmProgram *program);

/* Copies a module, of text or bitcode. The log calls it by `name`, which may be null. */
nvvmResult nvvmAddModuleToProgram(nvvmProgram program, const char *module, size_t size, const char *name);

/* The same for a library, such as libdevice: only what the modules use is compiled, and none of it is exported. */
nvvmResult nvvmLazyAddModuleToProgram(nvvmProgram program, const char *module, size_t size, const char *name);

/* Links and compiles the modules, replacing the result and the log. The options, with their defaults, are
 * -arch=compute_52, -opt=3, -ftz=0, -fma=1, -prec-div=1 and -prec-sqrt=1. With -g, full debug metadata gives
 * DWARF and no optimisation. libNVVM's other options are accepted too, but for those that ask for LTO or OptiX IR. */
nvvmResult nvvmCompileProgram(nvvmProgram program, int count, const char **options);

/* Finds what nvvmCompileProgram would refuse. It replaces the log, and leaves the result alone. */
nvvmResult nvvmVerifyProgram(nvvmProgram program, int count, const char **options);

/* The PTX and the log are strings, and their sizes count the final zero. A size holds until the program is next
 * compiled or verified. The log is empty after a success, and the PTX after a failure. */
nvvmResult nvvmGetCompiledResultSize(nvvmProgram program, size_t *size);
nvvmResult nvvmGetCompiledResult(nvvmProgram program, char *buffer);
nvvmResult nvvmGetProgramLogSize(nvvmProgram program, size_t *size);
nvvmResult nvvmGetProgramLog(nvvmProgram program, char *buffer);

#ifdef __cplusplus
}
#endif

#endif
