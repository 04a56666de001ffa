/*
 * number_sort.h
 *	  Sorts many 64-bit numbers by their upper bits, within a limit on memory.
 */
#ifndef ZONED_NUMBER_SORT_H
#define ZONED_NUMBER_SORT_H

typedef struct NumberSort NumberSort;

/*
 * The numbers must be below 2^bits.  Those that differ only in their lowest "ordered_bits" must be
 * added in ascending order.
 */
extern NumberSort *number_sort_create(int ordered_bits, int bits, Size memory);
extern void number_sort_add(NumberSort *sort, uint64 number);

/* Returns how many it has put there, which is zero only at the end.  No more can then be added. */
extern size_t number_sort_take(NumberSort *sort, uint64 *numbers, size_t most);

extern void number_sort_end(NumberSort *sort);

#endif
