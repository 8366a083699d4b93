"""What a person does about their own profile, and the feed of those who share it."""

from fastapi import APIRouter

from onlydata_server.web.claims import coop, links, own_profile

router = APIRouter()
for module in (coop, links, own_profile):
    router.include_router(module.router)
