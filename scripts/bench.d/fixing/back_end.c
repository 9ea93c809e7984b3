// A large program to relink: compiles the LLVM bitcode on stdin to assembly on stdout.
#include <llvm-c/BitReader.h>
#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <stdio.h>
#include <stdlib.h>

static char *message;

static void check(int failed, const char *step) {
    if (!failed)
        return;
    fprintf(stderr, "cannot %s: %s\n", step, message ? message : "no reason given");
    exit(1);
}

static LLVMModuleRef read_module(void) {
    LLVMMemoryBufferRef bitcode;
    LLVMModuleRef module;
    check(LLVMCreateMemoryBufferWithSTDIN(&bitcode, &message), "read");
    check(LLVMParseBitcode2(bitcode, &module), "parse");
    return module;
}

// Any target may be asked for, so the linker keeps them all.
static LLVMTargetMachineRef machine_for(const char *triple) {
    LLVMTargetRef target;
    LLVMInitializeAllAsmPrinters();
    LLVMInitializeAllTargetInfos();
    LLVMInitializeAllTargetMCs();
    LLVMInitializeAllTargets();
    check(LLVMGetTargetFromTriple(triple, &target, &message), "find the target");
    return LLVMCreateTargetMachine(target, triple, "", "", LLVMCodeGenLevelDefault,
                                   LLVMRelocDefault, LLVMCodeModelDefault);
}

int main(void) {
    LLVMModuleRef module = read_module();
    LLVMTargetMachineRef machine = machine_for(LLVMGetTarget(module));
    check(!!LLVMRunPasses(module, "default<O2>", machine, LLVMCreatePassBuilderOptions()),
          "optimise");
    check(LLVMTargetMachineEmitToFile(machine, module, (char[]){"-"}, LLVMAssemblyFile, &message),
          "write");
}
