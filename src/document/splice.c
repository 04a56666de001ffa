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

/* A value, and what is to be done with it. */
struct Shape
{
	JsonValue value;
	int field; /* or NO_FIELD */

	/* Of an object that has fields within.  Its head is all that comes before its values. */
	Shape *members; /* NULL for any other value */
	uint32 count;
	uint32 head_bytes;
};

typedef struct Splice
{
	ByteBuffer *out;
	size_t start; /* of the document there, from which alignment is counted */
	Substitute substitute;
	void *arg;
} Splice;

static void append_object(const Splice *splice, const Shape *object);

static inline JsonValue
substituted(const Splice *splice, const Shape *shape)
{
	JsonValue value = shape->value;

	if (shape->field != NO_FIELD)
		splice->substitute(splice->arg, shape->field, &value);
	return value;
}

static pg_attribute_always_inline void
append_value(const Splice *splice, const JsonValue *value, const Shape *shape)
{
	ByteBuffer *out = splice->out;

	/* It is quicker to write more zeros than the padding needs, and then take some back. */
	if (value->type == JENTRY_ISNUMERIC || value->type == JENTRY_ISCONTAINER)
	{
		size_t aligned = splice->start + INTALIGN(out->len - splice->start);

		memset(buffer_extend(out, sizeof(int32)), 0, sizeof(int32));
		out->len = aligned;
	}
	if (shape->members != NULL)
		append_object(splice, shape);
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
find_shape(Shape *shape, JsonValue value, const PathTree *tree)
{
	JsonMembers members;
	int next_child = 0;
	Bytes key;

	*shape = (Shape){value, tree != NULL ? tree->field : NO_FIELD};
	if (tree == NULL || tree->children == NIL || !json_is_object(value))
		return;

	check_stack_depth();
	members = json_members(value);
	shape->count = members.count;
	shape->head_bytes = members.data - value.bytes.data + members.value_start;
	shape->members = palloc_extended(members.count * sizeof(Shape), MCXT_ALLOC_HUGE);
	for (Shape *member = shape->members; json_next_member(&members, &key, &value); member++)
		find_shape(member, value, child_for(tree, key, &next_child));
}

Shape *
shape_of(JsonValue value, const PathTree *tree)
{
	Shape *shape = palloc(sizeof(Shape));

	find_shape(shape, value, tree);
	return shape;
}

static void
append_object(const Splice *splice, const Shape *object)
{
	ByteBuffer *out = splice->out;
	size_t container = out->len;
	size_t data = container + sizeof(uint32) + (size_t) 2 * object->count * sizeof(JEntry);

	check_stack_depth();

	/* The head stays, but for the entries of the values. */
	buffer_append(out, object->value.bytes.data, object->head_bytes);
	for (uint32 i = 0; i < object->count; i++)
	{
		JsonValue value = substituted(splice, &object->members[i]);
		size_t before = out->len;

		append_value(splice, &value, &object->members[i]);
		set_entry(splice, container, object->count + i, value.type, out->len - before,
				  out->len - data);
	}
}

/* A scalar at the top is kept as an array of one. */
void
splice_document(ByteBuffer *out, const Shape *shape, Substitute substitute, void *arg)
{
	Splice splice = {out, out->len, substitute, arg};
	uint32 head[] = {JB_FARRAY | JB_FSCALAR | 1, 0};
	JsonValue value = substituted(&splice, shape);

	if (value.type != JENTRY_ISCONTAINER)
	{
		buffer_append(out, head, sizeof(head));
		set_entry(&splice, splice.start, 0, value.type, value.bytes.len, value.bytes.len);
	}
	append_value(&splice, &value, shape);
}
