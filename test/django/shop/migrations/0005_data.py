from django.db import migrations, models


def link(apps, editor):
    orders, tags = (
        apps.get_model("shop", name).objects.using(editor.connection.alias)
        for name in ("Order", "Tag")
    )
    orders.filter(total__lt=500, id__gt=1).update(
        replaces=models.F("id") - 1, details={"refund": True}, codes=[1, 2]
    )
    for label in ("gift", "urgent"):
        ids = orders.filter(note=label).order_by("id").values_list("id", flat=True)
        through = orders.model.tags.through
        tag = tags.create(label=label)
        through.objects.using(editor.connection.alias).bulk_create(
            through(order_id=order, tag=tag) for order in ids
        )


class Migration(migrations.Migration):
    dependencies = (("shop", "0004_keys"),)
    operations = (migrations.RunPython(link, migrations.RunPython.noop),)
