/*
 * jsonb_check.c
 *	  Is this a jsonb value that PostgreSQL can walk safely?
 *
 * PostgreSQL trusts every offset and length inside a jsonb.  We store jsonb in its binary form, so
 * a damaged or forged file could make the server read out of bounds.  Each value is therefore
 * walked here before PostgreSQL sees it.
 */
#include "postgres.h"

#include "compat.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/jsonb.h"

#include "types/decimal.h"
#include "types/jsonb_check.h"

static bool container_is_valid(Bytes container, bool is_root);

/* An embedded numeric keeps its own varlena header, in the long or the short form. */
static bool
number_is_valid(Bytes number)
{
	size_t header;
	size_t size;

	if (number.len <= VARHDRSZ_SHORT)
		return false;
	if (VARATT_IS_1B(number.data))
	{
		header = VARHDRSZ_SHORT;
		size = VARSIZE_1B(number.data);
	}
	else if (VARATT_IS_4B_U(number.data) && number.len >= VARHDRSZ)
	{
		header = VARHDRSZ;
		size = load_u32(number.data) >> 2;
	}
	else
		return false;
	return size == number.len && numeric_is_valid((Bytes){number.data + header, size - header});
}

static bool
child_is_valid(JEntry entry, const char *data, uint32 start, uint32 end)
{
	uint32 aligned = INTALIGN(start);

	if (JBE_ISSTRING(entry))
		return bytes_are_ascii((Bytes){data + start, end - start}) ||
			   pg_verifymbstr(data + start, (int) (end - start), true);
	if (JBE_ISNUMERIC(entry))
		return aligned <= end && number_is_valid((Bytes){data + aligned, end - aligned});
	if (JBE_ISCONTAINER(entry))
		return aligned <= end && container_is_valid((Bytes){data + aligned, end - aligned}, false);
	return JBE_ISNULL(entry) || JBE_ISBOOL(entry);
}

/*
 * A fast path that checks all of an object's keys at once, if they are ASCII strings whose entries
 * hold lengths, as is usual.  Returns the offset at which the keys end, or zero if they must be
 * checked one by one.
 */
static uint32
skip_plain_keys(const char *entries, size_t keys, Bytes data)
{
	JEntry flags = 0;
	uint64 end = 0;

	/* The first entry's offset is its length too.  Any other offset rules out this path. */
	for (size_t i = 0; i < keys; i++)
	{
		JEntry entry = load_u32(entries + i * sizeof(JEntry));

		flags |= entry & (i == 0 ? JENTRY_TYPEMASK : ~JENTRY_OFFLENMASK);
		end += JBE_OFFLENFLD(entry);
	}
	return flags == 0 && end <= data.len && bytes_are_ascii((Bytes){data.data, end}) ? end : 0;
}

static bool
container_is_valid(Bytes container, bool is_root)
{
	uint32 header;
	uint32 kind;
	size_t keys;
	size_t children;
	size_t entries_end;
	uint32 start;

	check_stack_depth();

	if (container.len < sizeof(header))
		return false;
	header = load_u32(container.data);
	kind = header & ~JB_CMASK;
	keys = kind == JB_FOBJECT ? header & JB_CMASK : 0;
	children = (header & JB_CMASK) + keys;
	entries_end = sizeof(header) + children * sizeof(JEntry);

	if (kind != JB_FOBJECT && kind != JB_FARRAY &&
		!(is_root && header == (JB_FARRAY | JB_FSCALAR | 1)))
		return false;
	if (entries_end > container.len)
		return false;

	start = skip_plain_keys(container.data + sizeof(header), keys,
							(Bytes){container.data + entries_end, container.len - entries_end});
	for (size_t i = start > 0 ? keys : 0; i < children; i++)
	{
		JEntry entry = load_u32(container.data + sizeof(header) + i * sizeof(JEntry));
		uint32 end = JBE_OFFLENFLD(entry) + (JBE_HAS_OFF(entry) ? 0 : start);

		if (end < start || end > container.len - entries_end ||
			(i < keys && !JBE_ISSTRING(entry)) || ((kind & JB_FSCALAR) && JBE_ISCONTAINER(entry)) ||
			!child_is_valid(entry, container.data + entries_end, start, end))
			return false;
		start = end;
	}
	return true;
}

bool
jsonb_is_valid(Bytes jsonb)
{
	return container_is_valid(jsonb, true);
}
