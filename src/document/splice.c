/*
 * splice.c
 *	  Copies a document, with other values at some of its paths.
 *
 * The documents of one jsonb column mostly have the same keys, with values of the same kinds.
 * Stored whole, each repeats those keys, and must be decoded whole for the sake of any one value.
 *
 * So the writer takes the values at the common paths out into "fields", which are columns like any
 * other.  In the place of each it leaves a blank of the same type: "", 0 or false.  What remains is
 * the document's "outline".  It is still a jsonb, and has all keys, nulls, arrays and rare values.
 * Most rows have one of a few outlines, so a dictionary stores them in a few bits each.
 *
 * The reader puts the values back.  Both ways are the same walk, which is here.  It lays out
 * objects just as PostgreSQL does, so a document comes back with the very bytes that it had.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"

#include "document/splice.h"

typedef struct Splice
{
	ByteBuffer *out;
	size_t start; /* of the document there, from which alignment is counted */
	Substitute substitute;
	void *arg;
} Splice;

static void append_object(const Splice *splice, JsonValue object, const PathTree *tree);

static inline void
substitute_at(const Splice *splice, JsonValue *value, const PathTree *tree)
{
	if (tree != NULL && tree->field != NO_FIELD)
		splice->substitute(splice->arg, tree->field, value);
}

static pg_attribute_always_inline void
append_value(const Splice *splice, const JsonValue *value, const PathTree *tree)
{
	ByteBuffer *out = splice->out;

	/* It is quicker to write more zeros than the padding needs, and then take some back. */
	if (value->type == JENTRY_ISNUMERIC || value->type == JENTRY_ISCONTAINER)
	{
		size_t aligned = splice->start + INTALIGN(out->len - splice->start);

		memset(buffer_extend(out, sizeof(int32)), 0, sizeof(int32));
		out->len = aligned;
	}
	if (tree != NULL && tree->children != NIL && json_is_object(*value))
		append_object(splice, *value, tree);
	else if (value->bytes.len > 0)
		buffer_append(out, value->bytes.data, value->bytes.len);
}

/* Most entries have their value's length, but some have the offset at which it ends. */
static inline void
set_entry(const Splice *splice, size_t container, uint32 index, JEntry type, size_t len, size_t end)
{
	JEntry entry = type | (index % JB_OFFSET_STRIDE == 0 ? JENTRY_HAS_OFF | end : len);

	memcpy(splice->out->data + container + sizeof(uint32) + index * sizeof(JEntry), &entry,
		   sizeof(entry));
}

/* The keys and the tree's children are in the same order, so *next only ever moves on. */
static inline const PathTree *
child_for(const PathTree *tree, Bytes key, int *next)
{
	while (*next < list_length(tree->children))
	{
		const PathTree *child = list_nth(tree->children, *next);
		int order = json_compare_keys(child->key, key);

		*next += order <= 0;
		if (order >= 0)
			return order == 0 ? child : NULL;
	}
	return NULL;
}

static void
append_object(const Splice *splice, JsonValue object, const PathTree *tree)
{
	ByteBuffer *out = splice->out;
	JsonMembers members = json_members(object);
	size_t container = out->len;
	size_t data = container + (members.data - object.bytes.data);
	int next_child = 0;
	Bytes key;
	JsonValue value;

	check_stack_depth();

	/* All that comes before the values stays, but for their entries. */
	buffer_append(out, object.bytes.data, data - container + members.value_start);
	while (json_next_member(&members, &key, &value))
	{
		const PathTree *child = child_for(tree, key, &next_child);
		size_t before = out->len;

		substitute_at(splice, &value, child);
		append_value(splice, &value, child);
		set_entry(splice, container, members.count + members.next - 1, value.type,
				  out->len - before, out->len - data);
	}
}

/* A scalar at the top is kept as an array of one. */
void
splice_document(ByteBuffer *out, JsonValue value, const PathTree *tree, Substitute substitute,
				void *arg)
{
	Splice splice = {out, out->len, substitute, arg};
	uint32 head[] = {JB_FARRAY | JB_FSCALAR | 1, 0};

	substitute_at(&splice, &value, tree);
	if (value.type != JENTRY_ISCONTAINER)
	{
		buffer_append(out, head, sizeof(head));
		set_entry(&splice, splice.start, 0, value.type, value.bytes.len, value.bytes.len);
	}
	append_value(&splice, &value, tree);
}
