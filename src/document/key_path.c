/*
 * key_path.c
 *	  Paths into a jsonb column, and trees of them.
 */
#include "postgres.h"

#include "compat.h"

#include "document/json_value.h"
#include "document/key_path.h"

KeyPath
key_path_append(KeyPath path, Bytes key)
{
	Bytes *keys = palloc((path.depth + 1) * sizeof(Bytes));

	for (int i = 0; i < path.depth; i++)
		keys[i] = path.keys[i];
	keys[path.depth] = key;
	return (KeyPath){path.depth + 1, keys};
}

/* An empty key has no data in a footer. */
static Bytes
stored_key(const StoredField *field, size_t i)
{
	return (Bytes){field->keys[i].len > 0 ? (char *) field->keys[i].data : "", field->keys[i].len};
}

KeyPath
key_path_of_field(const StoredField *field)
{
	Bytes *keys = palloc(field->n_keys * sizeof(Bytes));

	for (size_t i = 0; i < field->n_keys; i++)
		keys[i] = stored_key(field, i);
	return (KeyPath){(int) field->n_keys, keys};
}

KeyPath
key_path_copy(KeyPath path)
{
	Bytes *keys = palloc(path.depth * sizeof(Bytes));

	for (int i = 0; i < path.depth; i++)
		keys[i] = (Bytes){pnstrdup(path.keys[i].data, path.keys[i].len), path.keys[i].len};
	return (KeyPath){path.depth, keys};
}

bool
key_paths_equal(KeyPath a, KeyPath b)
{
	for (int i = 0; a.depth == b.depth && i < a.depth; i++)
		if (!bytes_equal(a.keys[i], b.keys[i]))
			return false;
	return a.depth == b.depth;
}

size_t
key_path_bytes(KeyPath path)
{
	size_t bytes = path.depth;

	for (int i = 0; i < path.depth; i++)
		bytes += path.keys[i].len;
	return bytes;
}

const StoredField *
find_field(const Footer *footer, int document, KeyPath path)
{
	for (size_t i = 0; i < footer->n_fields; i++)
	{
		const StoredField *field = footer->fields[i];
		bool matches = (int) field->document == document && (int) field->n_keys == path.depth;

		for (int k = 0; matches && k < path.depth; k++)
			matches = bytes_equal(stored_key(field, k), path.keys[k]);
		if (matches)
			return field;
	}
	return NULL;
}

PathTree *
path_tree_create(void)
{
	PathTree *tree = palloc(sizeof(PathTree));

	*tree = (PathTree){.field = NO_FIELD};
	return tree;
}

/* The place of the first child whose key is not less. */
static int
place_of(const PathTree *tree, Bytes key)
{
	int low = 0;
	int high = list_length(tree->children);

	while (low < high)
	{
		int middle = (low + high) / 2;

		if (json_compare_keys(((PathTree *) list_nth(tree->children, middle))->key, key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

PathTree *
path_tree_child(const PathTree *tree, Bytes key)
{
	int place = place_of(tree, key);
	PathTree *child = place < list_length(tree->children) ? list_nth(tree->children, place) : NULL;

	return child != NULL && bytes_equal(child->key, key) ? child : NULL;
}

PathTree *
path_tree_find(PathTree *tree, KeyPath path)
{
	for (int i = 0; tree != NULL && i < path.depth; i++)
		tree = path_tree_child(tree, path.keys[i]);
	return tree;
}

PathTree *
path_tree_add_child(PathTree *tree, Bytes key)
{
	PathTree *child = path_tree_child(tree, key);

	if (child != NULL)
		return child;
	child = path_tree_create();
	child->key = key;
	tree->children = list_insert_nth(tree->children, place_of(tree, key), child);
	return child;
}

PathTree *
path_tree_add(PathTree *tree, KeyPath path)
{
	for (int i = 0; i < path.depth; i++)
		tree = path_tree_add_child(tree, path.keys[i]);
	return tree;
}
