/*
 * locator_writer.c
 *	  Gathers the keys of a file's rows, and makes the pages of a "locate" statistic of them.
 *
 * How many slots the keys need is known only at the end of the file.  So until then we keep a code
 * for each row of each part of the key, in a spool.  We then go through those twice: first to count
 * the keys, and then to sort their postings.
 */
#include "postgres.h"

#include "compat.h"

#include <math.h>

#include "common/hashfn.h"
#include "lib/hyperloglog.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "codec/postings.h"
#include "expr/attempt.h"
#include "expr/column_function.h"
#include "expr/safety.h"
#include "format/limits.h"
#include "maps/located_zones.h"
#include "write/locator_writer.h"
#include "write/number_sort.h"
#include "write/output.h"

/* Counts keys within 2% or so. */
#define COUNTER_BITS 12

/* Postings that wait to be put in pages. */
#define WAITING_POSTINGS (8 * MAX_PAGE_POSTINGS)

/* The common keys are found in a sample, in which each comes about so many times or more. */
#define COMMON_IN_SAMPLE 64

/* A key in no more rows than this costs too little to be worth leaving out. */
#define NEVER_COMMON THRESHOLD("never_common", 1024)

typedef struct PartWriter
{
	const KeyPart *part;
	ColumnFunction *function; /* NULL if it is just a column */
	Spool codes;
	uint64 rows;
} PartWriter;

struct LocatorWriter
{
	uint64 zone_len;
	ByteBuffer zone_ends; /* of uint64, if there is no zone_len */
	bool has_failed;	  /* an expression has */
	int count;
	PartWriter parts[FLEXIBLE_ARRAY_MEMBER];
};

typedef struct Evaluation
{
	PartWriter *part;
	const Vector *values;
	int64 *codes;
} Evaluation;

/* Goes through the rows whose keys have no null. */
typedef struct KeyReader
{
	LocatorWriter *writer;
	int64 *codes; /* BATCH_ROWS of each part */
	uint64 end;	  /* one past the present row */
	int64 key[MAX_KEY_PARTS];
} KeyReader;

LocatorWriter *
locator_writer_create(List *parts, uint64 zone_len)
{
	LocatorWriter *writer =
		palloc0(offsetof(LocatorWriter, parts) + list_length(parts) * sizeof(PartWriter));
	ListCell *cell;

	writer->zone_len = zone_len;
	writer->zone_ends = BUFFER_IN(CurrentMemoryContext);
	foreach(cell, parts)
	{
		const KeyPart *part = lfirst(cell);

		writer->parts[writer->count++] = (PartWriter){
			part,
			part->expr ? column_function_create(part->expr, part->column_type, NULL) : NULL,
			{BUFFER_IN(CurrentMemoryContext)}};
	}
	return writer;
}

static void
compute_codes(void *arg)
{
	const Evaluation *evaluation = arg;
	Hasher *hasher = evaluation->part->part->hasher;
	const Vector *values =
		evaluation->part->function != NULL
			? column_function_apply(evaluation->part->function, evaluation->values)
			: evaluation->values;

	for (uint32 row = 0; row < values->count; row++)
	{
		CHECK_FOR_INTERRUPTS();
		if (vector_is_null(values, row))
			evaluation->codes[row] = NULL_CODE;
		else
			evaluation->codes[row] =
				code_of(hasher->type->form == FORM_INT ? vector_int(values, row)
													   : (int64) hash_stored(hasher, values, row));
	}
}

/*
 * An expression may fail for a row that its index never saw: a deleted one, or one that a partial
 * index leaves out.  That must not stop the file from being written, so we give up the statistic.
 */
static bool
try_computing_codes(Evaluation evaluation)
{
	Node *expr = (Node *) evaluation.part->part->expr;

	if (expr == NULL)
	{
		compute_codes(&evaluation);
		return true;
	}
	return (expr_only_computes(expr) ? attempt_computation : attempt_in_subtransaction)(
			   compute_codes, &evaluation) == NULL;
}

void
locator_writer_add(LocatorWriter *writer, int column, const Vector *values)
{
	for (PartWriter *part = writer->parts; part < writer->parts + writer->count; part++)
		for (uint32 start = 0;
			 part->part->column == column && start < values->count && !writer->has_failed;
			 start += BATCH_ROWS)
		{
			Vector some = vector_view(values, start, Min(values->count - start, BATCH_ROWS));
			int64 codes[BATCH_ROWS];

			some.nulls = values->nulls != NULL ? values->nulls + start / 64 : NULL;
			writer->has_failed = !try_computing_codes((Evaluation){part, &some, codes});
			if (!writer->has_failed)
				spool_append(&part->codes, codes, some.count * sizeof(int64));
			part->rows += some.count;
		}
}

void
locator_writer_end_zone(LocatorWriter *writer, uint64 end)
{
	buffer_push(&writer->zone_ends, uint64, end);
}

void
locator_writer_shrink(LocatorWriter *writer)
{
	for (int i = 0; i < writer->count; i++)
		spool_shrink(&writer->parts[i].codes);
}

static uint64
count_zones(const LocatorWriter *writer)
{
	return writer->zone_len > 0 ? (writer->parts[0].rows + writer->zone_len - 1) / writer->zone_len
								: buffer_count(&writer->zone_ends, uint64);
}

static KeyReader
begin_keys(LocatorWriter *writer)
{
	return (KeyReader){writer, palloc(sizeof(int64) * BATCH_ROWS * writer->count)};
}

static inline bool
next_key(KeyReader *reader)
{
	LocatorWriter *writer = reader->writer;

	while (reader->end < writer->parts[0].rows && !writer->has_failed)
	{
		uint64 row = reader->end++;
		bool has_null = false;

		for (size_t i = 0; i < (size_t) writer->count; i++)
		{
			int64 *codes = reader->codes + i * BATCH_ROWS;

			if (row % BATCH_ROWS == 0)
				spool_read(&writer->parts[i].codes, row * sizeof(int64), codes,
						   Min(writer->parts[0].rows - row, BATCH_ROWS) * sizeof(int64));
			reader->key[i] = codes[row % BATCH_ROWS];
			has_null |= reader->key[i] == NULL_CODE;
		}
		if (!has_null)
			return true;
	}
	pfree(reader->codes);
	return false;
}

static Locator *
describe_parts(const LocatorWriter *writer)
{
	Locator *locator = palloc(sizeof(Locator));

	zoned__locator__init(locator);
	locator->parts = palloc(writer->count * sizeof(Zoned__KeyPart *));
	for (int i = 0; i < writer->count; i++)
	{
		Zoned__KeyPart *part = locator->parts[locator->n_parts++] = palloc(sizeof(Zoned__KeyPart));

		zoned__key_part__init(part);
		part->column = writer->parts[i].part->column;
		part->basis = unconstify(char *, writer->parts[i].part->basis);
	}
	return locator;
}

/* So that a slot and a zone fit side by side in 63 bits. */
static int
zone_bits(const LocatorWriter *writer)
{
	return (int) pg_ceil_log2_64(count_zones(writer));
}

static void
find_common_slots(Locator *locator, ByteBuffer *sample, double times)
{
	uint64 *slots = (uint64 *) sample->data;
	size_t count = buffer_count(sample, int64) / locator->n_parts;

	for (size_t i = 0; i < count; i++)
		slots[i] = slot_of_key(locator, (const int64 *) slots + i * locator->n_parts);
	sort_numbers(slots, count);
	for (size_t start = 0, end = 0; start < count; start = end)
	{
		while (end < count && slots[end] == slots[start])
			end++;
		if ((double) (end - start) > times)
			slots[locator->n_common++] = slots[start];
	}
	locator->common = palloc(locator->n_common * sizeof(uint64));
	for (size_t i = 0; i < locator->n_common; i++)
		locator->common[i] = slots[i];
	buffer_free(sample);
}

/*
 * With so many slots for each key, an absent one finds a taken slot at the wanted rate.  Integers
 * that lie closer together than that need no hash, and then find none.
 */
Locator *
locator_writer_describe(LocatorWriter *writer, double fpp, double max_share)
{
	Locator *locator = describe_parts(writer);
	KeyReader reader = begin_keys(writer);
	Envelope range = {PG_INT64_MAX, PG_INT64_MIN};
	double most_rows = Max(max_share * (double) writer->parts[0].rows, NEVER_COMMON);
	double sampled = max_share < 1 ? Min(COMMON_IN_SAMPLE / most_rows, 1) : 0;
	ByteBuffer sample = BUFFER_IN(CurrentMemoryContext);
	hyperLogLogState counter;
	uint64 keys = 0;

	initHyperLogLog(&counter, COUNTER_BITS);
	for (; next_key(&reader); keys++)
	{
		/* By a hash of the row, since even steps could fall in with a pattern of the keys. */
		if (murmurhash32((uint32) keys) < sampled * 0x1p32)
			buffer_append(&sample, reader.key, writer->count * sizeof(int64));
		addHyperLogLog(&counter, (uint32) checksum(reader.key, writer->count * sizeof(int64), 0));
		range = (Envelope){Min(range.least, reader.key[0]), Max(range.greatest, reader.key[0])};
	}
	locator->distinct = (uint64) Min(ceil(estimateHyperLogLog(&counter)), (double) keys);
	freeHyperLogLog(&counter);
	if (writer->has_failed)
		return locator;

	locator->slots = (uint64) Min(ceil((double) Max(locator->distinct, 1) / fpp),
								  ldexp(1, 62 - zone_bits(writer)));
	if (writer->count == 1 && writer->parts[0].part->hasher->type->form == FORM_INT && keys > 0 &&
		range.least > code_of(NULL_CODE) &&
		(uint64) range.greatest - (uint64) range.least < locator->slots)
	{
		locator->is_dense = true;
		locator->least = range.least;
		locator->slots = (uint64) range.greatest - (uint64) range.least + 1;
	}
	find_common_slots(locator, &sample, most_rows * sampled);
	return locator;
}

static NumberSort *
sort_slots_and_zones(LocatorWriter *writer, const Locator *locator)
{
	int shift = zone_bits(writer);
	NumberSort *sort = number_sort_create(shift, shift + (int) pg_ceil_log2_64(locator->slots),
										  (Size) maintenance_work_mem * 1024);
	const uint64 *ends = (const uint64 *) writer->zone_ends.data;
	KeyReader reader = begin_keys(writer);
	uint64 zone = 0;
	uint64 latest = PG_UINT64_MAX;

	while (next_key(&reader))
	{
		uint64 slot = slot_of_key(locator, reader.key);
		uint64 number;

		while (reader.end > (writer->zone_len > 0 ? (zone + 1) * writer->zone_len : ends[zone]))
			zone++;
		number = slot << shift | zone;
		if (number != latest && !is_common_slot(locator, slot))
			number_sort_add(sort, number);
		latest = number;
	}
	return sort;
}

/* Adds postings to those that wait, until there are enough for a page or no more. */
static size_t
take_postings(const LocatorWriter *writer, NumberSort *sort, uint64 *waiting, size_t count,
			  uint64 *latest)
{
	int shift = zone_bits(writer);
	uint64 zones = count_zones(writer);
	size_t taken = 1;

	while (count < MAX_PAGE_POSTINGS && taken > 0)
	{
		const uint64 *numbers = waiting + count;

		taken = number_sort_take(sort, waiting + count, WAITING_POSTINGS - count);
		for (size_t i = 0; i < taken; i++)
			if (numbers[i] != *latest)
			{
				*latest = numbers[i];
				waiting[count++] =
					(*latest >> shift) * zones + (*latest - (*latest >> shift << shift));
			}
	}
	return count;
}

static void
choose_fences(Locator *locator, Spool *firsts, uint64 pages)
{
	locator->n_fences = Min(pages, MAX_FENCES);
	locator->fences = palloc(locator->n_fences * sizeof(uint64));
	for (size_t i = 0; i < locator->n_fences; i++)
		spool_read(firsts, page_of_fence(i, locator->n_fences, pages) * sizeof(uint64),
				   &locator->fences[i], sizeof(uint64));
}

uint64
locator_writer_finish(LocatorWriter *writer, Locator *locator, PageVisitor visit, void *arg)
{
	NumberSort *sort = sort_slots_and_zones(writer, locator);
	uint64 *waiting = palloc(WAITING_POSTINGS * sizeof(uint64));
	Spool firsts = {BUFFER_IN(CurrentMemoryContext)};
	uint64 latest = PG_UINT64_MAX;
	uint64 postings = 0;
	uint64 pages = 0;

	for (int i = 0; i < writer->count; i++)
		spool_discard(&writer->parts[i].codes);
	for (size_t count = 0; (count = take_postings(writer, sort, waiting, count, &latest)) > 0;)
	{
		size_t done = 0;

		do
		{
			char page[PAGE_BYTES];

			spool_append(&firsts, waiting + done, sizeof(uint64));
			done += postings_encode(waiting + done, count - done, page);
			visit(arg, page, pages++);
		} while (count - done >= MAX_PAGE_POSTINGS);
		postings += done;
		count -= done;
		memmove(waiting, waiting + done, count * sizeof(uint64));
	}
	choose_fences(locator, &firsts, pages);
	spool_discard(&firsts);
	pfree(waiting);
	number_sort_end(sort);
	return postings;
}
