/*
 * bucket_cleanup.c
 *	  What interrupted writers have left under a prefix.
 *
 * That is objects with temporary names, and the parts of uploads and copies that were never
 * finished.  Only a temporary name leads us to those parts, so it goes last.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"

#include "s3/upload.h"
#include "store/bucket.h"
#include "store/identity.h"
#include "store/location.h"
#include "store/temporary.h"

static bool
is_dead(const TemporaryName *name)
{
	return name->cluster == server_identity() && !writer_is_alive(name);
}

/* Might a living writer, here or elsewhere, be copying a file to the same name? */
static bool
has_rival(List *objects, const char *target)
{
	ListCell *cell;

	foreach(cell, objects)
	{
		TemporaryName name;

		if (parse_temporary_name(last_part(((ListedObject *) lfirst(cell))->url), &name) &&
			strcmp(name.target, target) == 0 && !is_dead(&name))
			return true;
	}
	return false;
}

static void
abandon_parts(const Place *directory, TemporaryName name, List *objects)
{
	for (name.stage = STAGE_PENDING; name.stage <= STAGE_OLD; name.stage++)
		abandon_uploads(
			place_beside(directory, join_path(directory->url, format_temporary_name(&name))));
	if (!has_rival(objects, name.target))
		abandon_uploads(place_beside(directory, join_path(directory->url, name.target)));
}

/* Returns what to report. */
static const char *
clean_up_object(const Place *directory, const ListedObject *object, const TemporaryName *name,
				const Cleanup *cleanup)
{
	const Place *place = place_beside(directory, object->url);
	char *target = join_path(directory->url, name->target);
	OldVersionFate fate =
		name->stage == STAGE_OLD ? cleanup->judge(target, object->url) : OLD_VERSION_UNWANTED;

	if (fate == OLD_VERSION_UNKNOWN)
		return KEPT_OLD_VERSION;
	if (fate == OLD_VERSION_RIGHT)
		(void) copy_object(
			&(Copy){place, place_beside(directory, target), object->version.size, ""});
	delete_object(place);
	return fate == OLD_VERSION_RIGHT ? PUT_BACK : "removed";
}

void
bucket_clean_up(const char *url, Oid role, Cleanup *cleanup)
{
	const Place *directory = place_find(url, role);
	List *objects = objects_in_directory(url, role);
	ListCell *cell;

	foreach(cell, objects)
	{
		const ListedObject *object = lfirst(cell);
		TemporaryName name;

		CHECK_FOR_INTERRUPTS();
		if (!parse_temporary_name(last_part(object->url), &name))
			continue;
		if (name.cluster != server_identity())
			cleanup->report(cleanup, object->url, KEPT_FOREIGN);
		else if (writer_is_alive(&name))
			cleanup->busy = lappend(cleanup->busy, join_path(url, name.target));
		else
		{
			abandon_parts(directory, name, objects);
			cleanup->report(cleanup, object->url,
							clean_up_object(directory, object, &name, cleanup));
		}
	}
}

void
bucket_remove(const char *url, Oid role)
{
	delete_object(place_find(url, role));
}
