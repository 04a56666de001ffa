"""The application, as its migrations leave it."""

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models


class Customer(models.Model):
    email = models.CharField(max_length=200, unique=True)
    full_name = models.TextField()
    country = models.CharField(max_length=2, default="NZ", db_index=True)


class Tag(models.Model):
    label = models.SlugField(unique=True)


class Purchase(models.Model):
    id = models.BigAutoField(primary_key=True)
    customer = models.ForeignKey(Customer, models.CASCADE)
    replaces = models.ForeignKey("self", models.SET_NULL, null=True)
    tags = models.ManyToManyField(Tag)
    placed = models.DateTimeField(db_index=True)
    number = models.BigIntegerField()
    total = models.DecimalField(max_digits=12, decimal_places=2)
    note = models.TextField(default="")
    details = models.JSONField(default=dict)
    codes = ArrayField(models.IntegerField(), default=list)
    token = models.UUIDField(unique=True, null=True)

    class Meta:
        indexes = (GinIndex(fields=["details"], name="by_details"),)
        constraints = (
            models.CheckConstraint(check=models.Q(total__gte=0), name="not_negative"),
            models.UniqueConstraint(fields=["customer", "number"], name="numbered_once"),
        )
