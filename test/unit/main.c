/*
 * main.c
 *	  Runs the suites and prints TAP.
 */
#include <stdarg.h>

#include "unit.h"

Arena *arena;

static int tests;
static int failures;
static uint64_t random_state;

bool
ok(bool passed, const char *name, ...)
{
	va_list args;

	printf("%s %d - ", passed ? "ok" : "not ok", ++tests);
	va_start(args, name);
	vprintf(name, args);
	va_end(args);
	putchar('\n');
	failures += !passed;
	return passed;
}

/* A counter through two rounds of wide multiplication. */
uint64_t
random_u64(void)
{
	uint64_t value = random_state += UINT64_C(0x9e3779b97f4a7c15);

	for (int i = 0; i < 2; i++)
	{
		unsigned __int128 product = (unsigned __int128) value * UINT64_C(0xd1342543de82ef95);

		value = product ^ (product >> 64);
	}
	return value;
}

int
main(void)
{
	void (*const suites[])(void) = {test_kernels,  test_intern,	   test_bloom,		test_format,
									test_chunks,   test_reads,	   test_page_cache, test_damage,
									test_postings, test_bound_rows};

	setvbuf(stdout, NULL, _IOLBF, 0);
	for (size_t i = 0; i < lengthof(suites); i++)
	{
		arena = arena_create();
		random_state = 0;
		kernels_choose(KERNELS_AVX512);
		suites[i]();
		arena_destroy(arena);
	}
	printf("1..%d\n", tests);
	return failures > 0;
}
