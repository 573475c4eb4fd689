/* The library as a C program uses it. Its argument is a file of bitcode. */

#include <nvvm.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(holds) ((holds) ? (void)0 : (fprintf(stderr, "line %d: not so: %s\n", __LINE__, #holds), exit(1)))
#define OK(call) CHECK((call) == NVVM_SUCCESS)

static const char KERNEL[] = "declare float @root(float)\n"
                             "define void @kernel(float* %p, float %x) {\n"
                             "  %a = fmul float %x, %x\n"
                             "  %b = fdiv float %a, %x\n"
                             "  %c = call float @root(float %b)\n"
                             "  store float %c, float* %p\n"
                             "  ret void\n"
                             "}\n"
                             "!nvvm.annotations = !{!0}\n"
                             "!0 = !{void (float*, float)* @kernel, !\"kernel\", i32 1}\n";

static const char LIBRARY[] = "@question = private constant [17 x i8] c\"__CUDA_PREC_SQRT\\00\"\n"
                              "declare i32 @__nvvm_reflect(ptr)\n"
                              "define void @unused() { ret void }\n"
                              "define float @root(float %x) {\n"
                              "  %answer = call i32 @__nvvm_reflect(ptr @question)\n"
                              "  %precise = icmp ne i32 %answer, 0\n"
                              "  br i1 %precise, label %slow, label %fast\n"
                              "slow: %a = call float @llvm.nvvm.sqrt.rn.f(float %x)  ret float %a\n"
                              "fast: %b = call float @llvm.nvvm.sqrt.approx.f(float %x)  ret float %b\n"
                              "}\n";

static nvvmProgram program_of(const char *module, const char *name) {
    nvvmProgram program;
    OK(nvvmCreateProgram(&program));
    OK(nvvmAddModuleToProgram(program, module, strlen(module), name));
    return program;
}

static nvvmProgram linked_program(void) {
    nvvmProgram program = program_of(KERNEL, "kernel.ll");
    OK(nvvmLazyAddModuleToProgram(program, LIBRARY, sizeof LIBRARY, NULL)); /* with its final zero */
    return program;
}

typedef nvvmResult Measure(nvvmProgram, size_t *), Fetch(nvvmProgram, char *);

/* Whether the text has `piece`; or, for "", whether it is empty. */
static int has(nvvmProgram program, Measure *measure, Fetch *fetch, const char *piece) {
    size_t size;
    OK(measure(program, &size));
    char *text = memset(malloc(size + 1), '!', size + 1);
    OK(fetch(program, text));
    CHECK(strlen(text) == size - 1 && text[size] == '!');
    int found = *piece ? strstr(text, piece) != NULL : size == 1;
    free(text);
    return found;
}

static int ptx_has(nvvmProgram program, const char *piece) {
    return has(program, nvvmGetCompiledResultSize, nvvmGetCompiledResult, piece);
}

static int log_has(nvvmProgram program, const char *piece) {
    return has(program, nvvmGetProgramLogSize, nvvmGetProgramLog, piece);
}

static void a_library_is_linked_and_inlined(void) {
    nvvmProgram program = linked_program();
    OK(nvvmVerifyProgram(program, 0, NULL));
    CHECK(ptx_has(program, ""));
    OK(nvvmCompileProgram(program, 0, NULL));
    CHECK(ptx_has(program, ".version 8.0\n.target sm_52\n") && ptx_has(program, ".visible .entry kernel("));
    CHECK(ptx_has(program, "mul.f32") && ptx_has(program, "div.rn.f32") && ptx_has(program, "sqrt.rn.f32"));
    CHECK(!ptx_has(program, "root") && !ptx_has(program, "unused") && log_has(program, ""));
    OK(nvvmDestroyProgram(&program));
    CHECK(program == NULL);
}

static void a_lone_module_is_inlined_too(void) {
    nvvmProgram program = program_of("define internal i32 @seven() { ret i32 7 }\n"
                                     "define i32 @f() { %n = call i32 @seven()  ret i32 %n }", NULL);
    OK(nvvmCompileProgram(program, 0, NULL));
    CHECK(ptx_has(program, " f(") && !ptx_has(program, "seven"));
    OK(nvvmDestroyProgram(&program));
}

static void options_have_their_effects(void) {
    const char *cases[][2] = {
        {"-arch=compute_90a", ".target sm_90a"}, {"-arch=compute_120", ".version 8.7"},
        {"-ftz=1", "div.rn.ftz.f32"},            {"-fma=0", "mul.rn.f32"},
        {"-prec-div=0", "div.full.f32"},         {"-prec-sqrt=0", "sqrt.approx.f32"},
        {"-opt=0", "call"},                      {"-g", ".target sm_52\n"},
        {"-ptx-version-target=87", ".version 8.7"}, {"-fast-math", "div.rn.ftz.f32"},
    };
    nvvmProgram program = linked_program();
    for (size_t n = 0; n < sizeof cases / sizeof *cases; n++) {
        OK(nvvmCompileProgram(program, 1, cases[n]));
        CHECK(ptx_has(program, cases[n][1]));
    }
    OK(nvvmDestroyProgram(&program));
}

static void options_that_only_tune_are_accepted(void) {
    const char *options[] = {"-maxreg=32", "-Ofast-compile=max", "-split-compile=0", "-w", "-Xllc", "-x", "-numba-debug"};
    nvvmProgram program = linked_program();
    OK(nvvmCompileProgram(program, sizeof options / sizeof *options, options));
    CHECK(ptx_has(program, "sqrt.rn.f32") && !ptx_has(program, "call"));
    OK(nvvmDestroyProgram(&program));
}

static void other_options_are_refused_in_the_log(void) {
    const char *cases[][2] = {
        {"-gen-lto", "`-gen-lto`: lowerdeck writes only PTX"}, {"-arch=compute_81", "is not a GPU"},
        {"-ftz=2", "expected 0 to 1"},                         {"-bogus", "does not support"},
        {"-Ofast-compile=x", "min, mid or max"},               {"-maxreg", "does not support"},
        {"-split-compile=x", "a number of threads"},
    };
    nvvmProgram program = linked_program();
    for (size_t n = 0; n < sizeof cases / sizeof *cases; n++) {
        OK(nvvmCompileProgram(program, 0, NULL));
        CHECK(log_has(program, ""));
        CHECK(nvvmCompileProgram(program, 1, cases[n]) == NVVM_ERROR_INVALID_OPTION);
        CHECK(log_has(program, cases[n][1]) && ptx_has(program, ""));
    }
    OK(nvvmDestroyProgram(&program));
}

static void a_mistake_has_its_place(void) {
    const char *mistake = "define i32 @f() {\n  ret i64 0\n}";
    nvvmProgram program = program_of(mistake, "wrong.ll");
    CHECK(nvvmVerifyProgram(program, 0, NULL) == NVVM_ERROR_INVALID_IR && log_has(program, "wrong.ll:2:"));
    OK(nvvmDestroyProgram(&program));
    program = program_of(KERNEL, "");
    OK(nvvmAddModuleToProgram(program, mistake, strlen(mistake), ""));
    CHECK(nvvmCompileProgram(program, 0, NULL) == NVVM_ERROR_COMPILATION && log_has(program, "<module 2>:2:"));
    OK(nvvmDestroyProgram(&program));
}

static void bitcode_is_read_unless_it_is_cut_short(const char *path) {
    static char bytes[1 << 16];
    FILE *file = fopen(path, "rb");
    CHECK(file != NULL);
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    for (size_t missing = 0; missing <= 1; missing++) {
        nvvmProgram program;
        OK(nvvmCreateProgram(&program));
        OK(nvvmAddModuleToProgram(program, bytes, size >> missing, "m.bc"));
        CHECK(nvvmCompileProgram(program, 0, NULL) == (missing ? NVVM_ERROR_COMPILATION : NVVM_SUCCESS));
        CHECK(missing ? log_has(program, "m.bc: error: this bitcode is corrupt") : ptx_has(program, ".entry"));
        OK(nvvmDestroyProgram(&program));
    }
}

static void missing_arguments_are_errors(void) {
    nvvmProgram program = NULL;
    const char *none = NULL;
    size_t size;
    CHECK(nvvmCreateProgram(NULL) == NVVM_ERROR_INVALID_PROGRAM);
    CHECK(nvvmDestroyProgram(NULL) == NVVM_ERROR_INVALID_PROGRAM);
    CHECK(nvvmDestroyProgram(&program) == NVVM_ERROR_INVALID_PROGRAM);
    CHECK(nvvmCompileProgram(NULL, 0, NULL) == NVVM_ERROR_INVALID_PROGRAM);
    CHECK(nvvmGetProgramLogSize(NULL, &size) == NVVM_ERROR_INVALID_PROGRAM);
    OK(nvvmCreateProgram(&program));
    CHECK(nvvmCompileProgram(program, 0, NULL) == NVVM_ERROR_NO_MODULE_IN_PROGRAM);
    CHECK(nvvmAddModuleToProgram(program, NULL, 1, NULL) == NVVM_ERROR_INVALID_INPUT);
    CHECK(nvvmCompileProgram(program, 1, NULL) == NVVM_ERROR_INVALID_INPUT);
    CHECK(nvvmCompileProgram(program, 1, &none) == NVVM_ERROR_INVALID_INPUT);
    CHECK(nvvmCompileProgram(program, -1, &none) == NVVM_ERROR_INVALID_INPUT);
    CHECK(nvvmGetCompiledResult(program, NULL) == NVVM_ERROR_INVALID_INPUT);
    CHECK(nvvmGetCompiledResultSize(program, NULL) == NVVM_ERROR_INVALID_INPUT);
    OK(nvvmDestroyProgram(&program));
}

static void the_ptx_version_covers_inline_assembly(void) {
    const char *options[] = {"-arch=compute_80"};
    nvvmProgram program = program_of("define void @f(i32* %p) {\n"
                                     "  call void asm \"st.mmio.relaxed.sys.u32 [$0], 1;\", \"l\"(i32* %p)\n"
                                     "  ret void\n"
                                     "}\n",
                                     "device.ll");
    OK(nvvmCompileProgram(program, 1, options));
    CHECK(ptx_has(program, ".version 8.2\n"));
    OK(nvvmDestroyProgram(&program));
}

static void versions_and_names_are_given(void) {
    int major = 0, debug_major = 0;
    CHECK(nvvmVersion(&major, NULL) == NVVM_SUCCESS && major == 2);
    CHECK(nvvmIRVersion(NULL, NULL, &debug_major, NULL) == NVVM_SUCCESS && debug_major == 3);
    CHECK(nvvmLLVMVersion("compute_80", &major) == NVVM_SUCCESS && major == 22);
    CHECK(nvvmLLVMVersion("compute_81", &major) == NVVM_ERROR_INVALID_INPUT);
    CHECK(strcmp(nvvmGetErrorString(NVVM_ERROR_INVALID_OPTION), "NVVM_ERROR_INVALID_OPTION") == 0);
    CHECK(strcmp(nvvmGetErrorString((nvvmResult)-1), "not an nvvmResult") == 0);
}

static void *compile_often(void *shared) {
    for (int n = 0; n < 20; n++) {
        a_library_is_linked_and_inlined();
        OK(nvvmCompileProgram(shared, 0, NULL));
        CHECK(ptx_has(shared, ".entry kernel("));
    }
    return NULL;
}

static void threads_may_share_a_program_or_have_their_own(void) {
    nvvmProgram shared = linked_program();
    pthread_t threads[4];
    for (int n = 0; n < 4; n++) CHECK(pthread_create(&threads[n], NULL, compile_often, shared) == 0);
    for (int n = 0; n < 4; n++) CHECK(pthread_join(threads[n], NULL) == 0);
    OK(nvvmDestroyProgram(&shared));
}

int main(int count, char **arguments) {
    CHECK(count == 2);
    a_library_is_linked_and_inlined();
    a_lone_module_is_inlined_too();
    options_have_their_effects();
    options_that_only_tune_are_accepted();
    other_options_are_refused_in_the_log();
    a_mistake_has_its_place();
    bitcode_is_read_unless_it_is_cut_short(arguments[1]);
    missing_arguments_are_errors();
    the_ptx_version_covers_inline_assembly();
    versions_and_names_are_given();
    threads_may_share_a_program_or_have_their_own();
    printf("%s: all checks of the C library hold\n", arguments[0]);
    return 0;
}
