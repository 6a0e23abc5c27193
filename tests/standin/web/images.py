"""The addresses of attached images. `/_images` and `/_camo` stand for GitHub's two image hosts."""

from tests.standin.refusal import Refused, found, not_found
from tests.standin.web.exchange import Reply
from tests.standin.web.routes import route


@route("GET /user-attachments/assets/{uuid}", family="page")
async def attachment(request):
    """The address in the Markdown. In a private repository it works for a person, and not for an App."""
    url = f"{request.github.url}{request.path}"
    repos = request.github.repos.values()
    image = found(next((repo.attachments[url] for repo in repos if url in repo.attachments), None))
    if image.repo.private and (request.access.is_app or not request.access.sees(image.repo)):
        raise not_found()
    return Reply.redirect(image.signed_url())


@route("GET /_images/{folder}/{name}", family="page")
async def signed_image(request):
    expires_at, image = request.github.codes.get(("image", request.query.get("jwt")), (0, None))
    if "authorization" in request.headers:
        request.github.complain("an image", ["a token was sent to the image host"])
        raise Refused(400, "Only one auth mechanism allowed")
    if expires_at <= request.github.now() or image.uuid not in request["name"]:
        raise not_found()
    image.downloads += 1
    return Reply.raw(image.content, f"image/{image.extension}")


@route("GET /_camo/{address}", family="page")
async def proxied_image(request):
    """GitHub's proxy would fetch an address that the text's author chose. The stand-in fetches nothing."""
    request.github.complain("an image", ["an address outside GitHub was fetched through its proxy"])
    raise not_found()
