import pytest

from tests.web.helpers import work
from webapp.models import Form


def test_the_example_with_groups_flags_the_skill_that_was_made_to_differ(owner):
    owner.post("/example/", {"name": "groups"})
    effects = work().stored.table("effects").query("flagged")
    assert effects[["skill", "group"]].to_numpy().tolist() == [["Vocabulary", "Romance"]]


def test_the_example_with_domains_recovers_its_correlations(owner):
    page = owner.post("/example/", {"name": "domains"}).url
    found = work().stored.table("latent_correlations")["correlation"]
    assert found.tolist() == pytest.approx([0.8, 0.6, 0.7, 0.5, 0.85, 0.55], abs=0.07)
    assert "Simulated data" in owner.get(page, follow=True).text


def test_an_unknown_example_makes_no_form(owner):
    assert owner.post("/example/", {"name": "base"}).status_code == 404
    assert not Form.objects.exists()
