/* Marks the one function of a program that the CPU's runtime looks up: see runtime/kernel.h. */
#ifndef GI_EXPORT_H
#define GI_EXPORT_H

#define GI_EXPORT __attribute__((visibility("default")))

#endif
