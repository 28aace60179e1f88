/* Hold a command, and every library in it, to AVX2: hide AVX-512, VNNI and AMX from the CPUID instruction.
 *
 *     cc -O2 -shared -fPIC benchmarks/avx2_only.c -o avx2_only.so
 *     LD_PRELOAD=$PWD/avx2_only.so lumenseg bench ...
 *
 * ONNX Runtime has no setting for this, and a ratio is fair only if both sides are held. It needs Linux on a processor
 * that lists cpuid_fault in /proc/cpuinfo: each CPUID then traps, and the handler below answers in its place.
 */
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

static long allow_cpuid(int allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed); }

static void answer(int number, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const unsigned char *instruction = (const unsigned char *)registers[REG_RIP];
    if (info->si_code != SI_KERNEL || instruction[0] != 0x0f || instruction[1] != 0xa2) {
        signal(number, SIG_DFL); /* a real fault */
        return;
    }
    unsigned leaf = registers[REG_RAX], part = registers[REG_RCX], a, b, c, d;
    allow_cpuid(1);
    __cpuid_count(leaf, part, a, b, c, d);
    allow_cpuid(0);
    if (leaf == 7 && part == 0) {
        b &= ~0xdc230000; /* AVX-512 F, DQ, IFMA, PF, ER, CD, BW and VL */
        c &= ~0x00005942; /* VBMI, VBMI2, GFNI, VNNI, BITALG and VPOPCNTDQ */
        d &= ~0x03c0010c; /* 4VNNIW, 4FMAPS, VP2INTERSECT, FP16 and AMX */
    } else if (leaf == 7 && part == 1) {
        a = d = 0; /* AVX-VNNI, BF16, AVX10 and later ones */
    }
    registers[REG_RAX] = a, registers[REG_RBX] = b, registers[REG_RCX] = c, registers[REG_RDX] = d;
    registers[REG_RIP] += 2;
}

__attribute__((constructor)) static void hold(void) {
    struct sigaction action = {.sa_sigaction = answer, .sa_flags = SA_SIGINFO};
    if (sigaction(SIGSEGV, &action, NULL) || allow_cpuid(0)) {
        perror("this system cannot trap CPUID");
        exit(1);
    }
}
