/* Lists that the linker assembles, so that a new solver or problem is one file. */
#pragma once

#define BL_REGISTER(list, type, entry) \
    static const type *const registered_##entry __attribute__((used, section(#list))) = &(entry)

/* Declares the bounds of a list, in the file that searches it. */
#define BL_REGISTRY(list, type)                                                              \
    extern const type *const list##_begin[] __asm__("__start_" #list) __attribute__((weak)); \
    extern const type *const list##_end[] __asm__("__stop_" #list) __attribute__((weak))
