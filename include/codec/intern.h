/*
 * intern.h
 *	  Numbers distinct values 0, 1, 2, ... in the order that they first appear.
 *
 * Dictionaries, sets, IN lists and groups are all built on this.  One interner
 * holds integers or strings, not both.
 */
#ifndef ZONED_INTERN_H
#define ZONED_INTERN_H

#include "codec/vector.h"

typedef struct Interner Interner;

/* Starts small.  Strings are copied. */
extern Interner *interner_create(Arena *arena);

/* intern_ints() may take 4 MB for a cache.  This allows it only a part of that. */
extern void interner_divide_cache(Interner *interner, int divisor);

/* Forgets the values and keeps the memory. */
extern void interner_reset(Interner *interner);

/* Forgets the values and frees their memory. */
extern void interner_release(Interner *interner);

extern uint32_t interner_count(const Interner *interner);

/* The memory that the present values need, their share of the hash table included. */
extern size_t interner_size(const Interner *interner);

extern uint32_t intern_int(Interner *interner, int64_t value);
extern uint32_t intern_bytes(Interner *interner, Bytes value);

/* As intern_int() for each value, but faster. */
extern void intern_ints(Interner *interner, const int64_t *values, uint32_t count, uint32_t *ids);

/* Sets the bit of each value of a flat vector that the interner holds, and clears the others. */
extern void interner_match(const Interner *interner, const Vector *values, uint64_t *bits);

/* Values by number.  They hold until the next is added. */
extern const int64_t *interner_ints(const Interner *interner);
extern Bytes interner_bytes(const Interner *interner, uint32_t id);

#endif
