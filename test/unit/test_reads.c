/*
 * test_reads.c
 *	  A lookup reads few pages and allocates little; a scan makes few system calls.
 */
#include "unit.h"

typedef struct Budget
{
	const char *sample;
	int null_percent;
	int pages; /* for one row, the header's page included */
	int reads; /* for a whole chunk, or a fifth of its rows */
} Budget;

/* A value can lie across two pages, and so can the lengths before it. */
static const Budget budgets[] = {
	{"serial", 0, 1, 1},		 {"small_ints", 0, 3, 2},	 {"small_ints", 90, 2, 2},
	{"late_times", 0, 3, 2},	 {"rare_infinity", 0, 3, 2}, {"prices", 0, 3, 2},
	{"few_strings", 0, 2, 2},	 {"many_ints", 0, 5, 3},	 {"uuids", 0, 3, 2},
	{"repeated_uuids", 0, 5, 3}, {"noise", 0, 5, 3},		 {"log_lines", 0, 5, 3},
	{"log_lines", 50, 5, 3},	 {"documents", 0, 4, 3}};

static uint64_t
pages_read(const Stored *stored)
{
	return (stored->file.source.bytes_read + PAGE_STRIDE - 1) / PAGE_STRIDE;
}

static void
test_budget(Encoder *encoder, const Budget *budget)
{
	Vector values = sample_vector(sample_named(budget->sample), BATCH_ROWS, budget->null_percent);
	Stored *stored = store(encoder, NULL, &values);
	uint16_t rows[BATCH_ROWS / 5];
	Selection filled = {0, lengthof(rows), rows};
	Selection all = {0, BATCH_ROWS, NULL};
	uint64_t most = 0;
	bool same = true;

	for (uint32_t row = 0; row < BATCH_ROWS; row += 13)
	{
		Selection one = {row, 1, NULL};

		reopen(stored);
		same &= same_values(decoder_read(stored->decoder, &one, false), &values, &one);
		most = max_u64(most, pages_read(stored));
	}
	ok(same && most <= budget->pages, "a row of %s (%s) takes at most %d pages", budget->sample,
	   encoding_of(stored), (int) most);

	for (size_t i = 0; i < lengthof(rows); i++)
		rows[i] = 5 * i;
	reopen(stored);
	decoder_read(stored->decoder, &all, false);
	most = stored->file.reads;
	reopen(stored);
	decoder_read(stored->decoder, &filled, false);
	most = max_u64(most, stored->file.reads);

	/* A segment splits a request of more than 64 KB. */
	ok(most <= budget->reads + stored->chunk.len / 65536, "a scan of %s takes %d reads",
	   budget->sample, (int) most);
}

static void
test_lookup(Encoder *encoder, const char *name, int pages)
{
	static const uint16_t rows[] = {10, 2700, 5400, 8100};
	Selection selection = {0, lengthof(rows), rows};
	Vector values = sample_vector(sample_named(name), BATCH_ROWS, 0);
	Stored *stored = store(encoder, NULL, &values);
	size_t allocated = arena_allocated(arena);

	stored->decoder = decoder_create(arena);
	reopen(stored);
	decoder_read(stored->decoder, &selection, false);
	allocated = arena_allocated(arena) - allocated;
	ok(pages_read(stored) <= pages && allocated <= 8192,
	   "four scattered rows of %s take %d pages and %zu bytes of memory", name,
	   (int) pages_read(stored), allocated);
}

void
test_reads(void)
{
	Encoder *encoder = encoder_create(arena);
	Vector values = sample_vector(sample_named("few_strings"), BATCH_ROWS, 0);
	Stored *stored = store(encoder, NULL, &values);

	ok(decoder_dictionary(stored->decoder)->count == 7 && pages_read(stored) == 1,
	   "a small dictionary is read without its codes");
	for (size_t i = 0; i < lengthof(budgets); i++)
		test_budget(encoder, &budgets[i]);
	test_lookup(encoder, "any_ints", 5);
	test_lookup(encoder, "repeated_uuids", 9);
	test_lookup(encoder, "log_lines", 7);
}
