/*
 * intern.h
 *	  Numbers distinct values 0, 1, 2, ... in the order in which they first appear.
 *
 * To intern a value is to look up its number (its id), adding it if it is new.
 * Dictionaries, set statistics, IN lists and GROUP BY are all built on this.  One
 * interner holds integers or strings, never both.
 */
#ifndef ZONED_INTERN_H
#define ZONED_INTERN_H

#include "codec/vector.h"

typedef struct Interner Interner;

/* Creates an empty interner, which grows as needed and keeps its own copy of each string. */
extern Interner *interner_create(Arena *arena);

/* intern_ints() may use about 4 MB for a cache.  This divides that limit by divisor. */
extern void interner_divide_cache(Interner *interner, int divisor);

/* Forgets the values and keeps the memory. */
extern void interner_reset(Interner *interner);

/* Forgets the values and frees their memory. */
extern void interner_release(Interner *interner);

extern uint32_t interner_count(const Interner *interner);

/* Estimates the memory that the current values need, including their share of the hash table. */
extern size_t interner_size(const Interner *interner);

extern uint32_t intern_int(Interner *interner, int64_t value);
extern uint32_t intern_bytes(Interner *interner, Bytes value);

/* As intern_int() for each value, but faster. */
extern void intern_ints(Interner *interner, const int64_t *values, uint32_t count, uint32_t *ids);

/* The same for a flat vector of strings.  A null is not added, and its id is arbitrary. */
extern void intern_strings(Interner *interner, const Vector *values, uint32_t *ids);

/* Sets the bit of each value of a flat vector that the interner holds, and clears the others. */
extern void interner_match(const Interner *interner, const Vector *values, uint64_t *bits);

/* The values, by id.  The pointers are valid until the next value is added. */
extern const int64_t *interner_ints(const Interner *interner);
extern Bytes interner_bytes(const Interner *interner, uint32_t id);

#endif
