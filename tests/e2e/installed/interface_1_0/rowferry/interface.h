/* interface.h: the version of these headers, and how a plugin reaches the functions that they declare.
 *
 * A library runs in a program of the same major version and of its own minor version or a later one. A minor version
 * may add functions, values at the end of an enum, meanings for `reserved` members, and members at the end of a struct
 * that the program allocates or of a reader, writer or transformer plugin. Zero must mean what was meant before.
 * Any other change is a new major version. */
#ifndef ROWFERRY_INTERFACE_H
#define ROWFERRY_INTERFACE_H

#define ROWFERRY_INTERFACE_MAJOR 1
#define ROWFERRY_INTERFACE_MINOR 0

/* The program exports just the functions that are declared with this. The prefix keeps them from taking the place of
 * another library's function of the same name. */
#define EXPORTED(name) __asm__("rowferry_" #name)

#endif
