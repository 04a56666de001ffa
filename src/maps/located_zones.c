/*
 * located_zones.c
 *	  The zones in which a "locate" statistic finds a leaf's keys.
 *
 * If the statistic's key has several parts, the leaf gives the first and its companions the others.
 * We then rule out the leaf wherever they cannot all be true.  That says more than is so of the
 * leaf alone, but only of rows that fail anyway.
 *
 * Each key costs a read, and each zone that is found some work in every later step.  With enough of
 * either it is faster to read the column, and we give up.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"

#include "expr/key_part.h"
#include "format/limits.h"
#include "maps/located_zones.h"

/*
 * A search for one key, and a zone that it finds, take as long as filtering so many stored bytes.
 */
#define BYTES_PER_KEY 1024
#define BYTES_PER_ZONE 512

/* So few take no time to speak of, however small the file. */
#define FEW_KEYS THRESHOLD("located_keys", 256)
#define FEW_ZONES THRESHOLD("located_zones", 4096)

typedef struct Codes
{
	uint64 count; /* zero if we cannot list them */
	const int64 *values;
} Codes;

static bool
gives_part(const Leaf *leaf, const Zoned__KeyPart *part, const Binding *bindings)
{
	const Binding *binding = &bindings[leaf->condition->column];
	const Condition *on_key = leaf->condition->on_key;
	const char *basis;

	if (binding->stored != (int) part->column || binding->conversion != NULL)
		return false;
	basis = on_key != NULL ? key_part_basis(on_key->operand, on_key->hasher)
						   : leaf->condition->hasher->basis;
	return basis != NULL && strcmp(basis, part->basis) == 0;
}

LocatedZones *
located_zones_create(Statistic *statistic, Leaf *leaf, const Binding *bindings)
{
	const Locator *locator = statistic->descriptor->locator;
	ZoneMap *map = statistic->map;
	List *leaves = gives_part(leaf, locator->parts[0], bindings) ? list_make1(leaf) : NIL;
	LocatedZones *located;
	ListCell *cell;

	for (int i = 1; i == list_length(leaves) && i < (int) locator->n_parts; i++)
		foreach(cell, leaf->companions)
			if (i == list_length(leaves) && gives_part(lfirst(cell), locator->parts[i], bindings))
				leaves = lappend(leaves, lfirst(cell));
	if (list_length(leaves) < (int) locator->n_parts)
		return NULL;

	if (statistic->locator == NULL)
	{
		LocatorReader *reader = MemoryContextAlloc(map->memory, sizeof(LocatorReader));

		locator_open(reader, map->memory, map->source, map->footer, map->position,
					 statistic->position);
		statistic->locator = reader;
	}
	located = palloc(sizeof(LocatedZones));
	*located = (LocatedZones){statistic, leaves, .zones = BUFFER_IN(CurrentMemoryContext)};
	return located;
}

/* For a condition on an expression, it is one that compares that expression's values. */
static Matcher *
matcher_of_keys(const Leaf *leaf)
{
	void **known;

	if (leaf->condition->on_key == NULL || !leaf->matcher->is_usable ||
		!(leaf->matcher->possible & MAY_MATCH))
		return leaf->matcher;
	known = matcher_attachment(leaf->matcher, "key");
	if (*known == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(leaf->matcher->memory);
		Matcher *matcher = matcher_create(leaf->condition->on_key);

		matcher_set_argument(matcher, leaf->matcher->value, false);
		*known = matcher;
		MemoryContextSwitchTo(caller);
	}
	return *known;
}

static Codes
codes_of_leaf(const Leaf *leaf)
{
	Matcher *matcher = matcher_of_keys(leaf);
	const KeyHashes *hashes;

	if (!matcher->is_usable || !(matcher->possible & MAY_MATCH))
		return (Codes){0};
	if (matcher->condition->type->form == FORM_INT)
		return matcher->ints->points != NULL ? (Codes){interner_count(matcher->ints->points),
													   interner_ints(matcher->ints->points)}
											 : (Codes){0};
	hashes = hashes_of_keys(matcher);
	return (Codes){hashes->count, (const int64 *) hashes->hashes};
}

static void
sort_and_deduplicate(ByteBuffer *buffer)
{
	uint64 *numbers = (uint64 *) buffer->data;
	size_t count = buffer_count(buffer, uint64);
	size_t kept = Min(count, 1);

	sort_numbers(numbers, count);
	for (size_t i = 1; i < count; i++)
		if (numbers[i] != numbers[kept - 1])
			numbers[kept++] = numbers[i];
	buffer->len = kept * sizeof(uint64);
}

/* What so many rows of the key's first column take. */
static uint64
stored_bytes(const Statistic *statistic, uint64 rows)
{
	return (uint64) Min((double) statistic->column->stored_bytes * (double) rows /
							(double) statistic->map->footer->rows,
						(double) statistic->map->source->size);
}

/*
 * Lists the slot of each combination of the parts' values.  Leaves it empty if we are to give up.
 */
static ByteBuffer
list_slots(const LocatedZones *located, uint64 live)
{
	const Locator *locator = located->statistic->descriptor->locator;
	uint64 most = Max(stored_bytes(located->statistic, live) / BYTES_PER_KEY, FEW_KEYS);
	ByteBuffer slots = BUFFER_IN(CurrentMemoryContext);
	Codes parts[MAX_KEY_PARTS];
	uint64 count = 1;

	for (size_t i = 0; i < locator->n_parts; i++)
	{
		parts[i] = codes_of_leaf(list_nth(located->leaves, (int) i));
		if (parts[i].count == 0 || parts[i].count > most / count)
			return slots;
		count *= parts[i].count;
	}
	for (uint64 combination = 0; combination < count; combination++)
	{
		int64 codes[MAX_KEY_PARTS];
		uint64 slot;

		for (uint64 i = 0, rest = combination; i < locator->n_parts; rest /= parts[i++].count)
			codes[i] = code_of(parts[i].values[rest % parts[i].count]);
		slot = slot_of_key(locator, codes);
		if (is_common_slot(locator, slot))
		{
			buffer_free(&slots);
			break;
		}
		buffer_push(&slots, uint64, slot);
	}
	sort_and_deduplicate(&slots);
	return slots;
}

static uint64
generation_of(const LocatedZones *located)
{
	uint64 sum = 0;
	ListCell *cell;

	foreach(cell, located->leaves)
		sum += ((Leaf *) lfirst(cell))->matcher->generation;
	return sum;
}

static bool
has_searched(const LocatedZones *located, Range zones)
{
	return located->generation == generation_of(located) &&
		   located->searched.start <= zones.start && zones.end <= located->searched.end;
}

bool
locate_zones(LocatedZones *located, LocatorScope scope)
{
	Statistic *statistic = located->statistic;
	Range zones = partitioning_cover(&statistic->map->zones, scope.rows);
	uint64 most = Max(stored_bytes(statistic, scope.live) / BYTES_PER_ZONE, FEW_ZONES);
	ByteBuffer slots;

	if (has_searched(located, zones))
		return !located->has_given_up;
	slots = list_slots(located, scope.live);
	located->searched = (Range){0, 0};
	located->zones.len = 0;
	located->has_given_up = slots.len == 0;
	for (size_t i = 0; i < buffer_count(&slots, uint64) && !located->has_given_up; i++)
	{
		CHECK_FOR_INTERRUPTS();
		located->has_given_up = !locator_find(statistic->locator, ((uint64 *) slots.data)[i], zones,
											  most, &located->zones);
	}
	if (buffer_count(&slots, uint64) > 1 && !located->has_given_up)
		sort_and_deduplicate(&located->zones);
	buffer_free(&slots);
	located->searched = zones;
	located->generation = generation_of(located);
	return !located->has_given_up;
}

void
located_zones_prefetch(LocatedZones *located, LocatorScope scope)
{
	Range zones = partitioning_cover(&located->statistic->map->zones, scope.rows);
	ByteBuffer slots;

	if (has_searched(located, zones))
		return;
	slots = list_slots(located, scope.live);
	for (size_t i = 0; i < buffer_count(&slots, uint64); i++)
		locator_prefetch(located->statistic->locator, ((uint64 *) slots.data)[i], zones);
	buffer_free(&slots);
}

/* Where no two values share a slot and each zone is a row, the rows that are found do match. */
static bool
is_exact(const LocatedZones *located)
{
	const Leaf *leaf = linitial(located->leaves);

	return located->statistic->descriptor->locator->is_dense &&
		   located->statistic->map->zones.zone_len == 1 && list_length(located->leaves) == 1 &&
		   leaf->condition->on_key == NULL;
}

/* The position of the first zone that was found and is not before this one. */
static size_t
seek_zone(const LocatedZones *located, uint64 zone)
{
	size_t low = 0;
	size_t high = buffer_count(&located->zones, uint64);

	while (low < high)
	{
		size_t middle = low + (high - low) / 2;

		if (((const uint64 *) located->zones.data)[middle] < zone)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void
located_row_kinds(const LocatedZones *located, Range rows, Spans *kinds)
{
	Partitioning *parts = &located->statistic->map->zones;
	Range zones = partitioning_cover(parts, rows);
	RowKinds found = is_exact(located) ? MAY_MATCH : ANY_ROW_KIND;
	size_t end = seek_zone(located, zones.end);

	spans_fill(kinds, partitioning_rows(parts, zones.start).start, ANY_ROW_KIND);
	for (size_t i = seek_zone(located, zones.start); i < end; i++)
	{
		Range zone = partitioning_rows(parts, ((const uint64 *) located->zones.data)[i]);

		spans_extend(kinds, zone.start, ANY_ROW_KIND & ~MAY_MATCH);
		spans_extend(kinds, zone.end, found);
	}
	spans_extend(kinds, partitioning_rows(parts, zones.end - 1).end, ANY_ROW_KIND & ~MAY_MATCH);
	spans_extend(kinds, parts->rows, ANY_ROW_KIND);
}
