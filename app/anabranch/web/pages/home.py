"""Database-wide pages: networks, jobs and the upload form. Route names are public metrics labels."""

from fastapi import APIRouter, Request, Response

from anabranch.methods import registry
from anabranch.readers.options import READ_OPTIONS
from anabranch.service.catalog import load_operations
from anabranch.storage import analyses, networks
from anabranch.web.dependencies import Db
from anabranch.web.pages.page_request import render_page
from anabranch.web.settings import DEFAULT_PAGE_SIZE

router = APIRouter(include_in_schema=False)


@router.get("/", name="networks_page")
def show_networks(request: Request, database: Db) -> Response:
    if rows := load_operations()["networks"].execute(database).to_records():
        return render_page(request, "networks.html", networks=rows)
    return show_upload_form(request, database)


@router.get("/new", name="upload_page")
def show_upload_form(request: Request, database: Db) -> Response:
    with database.read() as connection:
        names = [network.name for network in networks.list_networks(connection)]
        analyzed_networks = {analysis.network for analysis in analyses.list_analyses(connection, None)}
    variables = {
        "options": READ_OPTIONS,
        "methods": registry.MODULES,
        "networks": names,
        "analyzed_networks": analyzed_networks,
    }
    return render_page(request, "upload.html", **variables)


@router.get("/jobs", name="jobs_page")
def show_jobs(request: Request, database: Db) -> Response:
    jobs = load_operations()["jobs"].execute(database, limit=DEFAULT_PAGE_SIZE).to_records()
    return render_page(request, "jobs.html", jobs=jobs, is_single_job=False)


@router.get("/jobs/{job}", name="job_page")
def show_job(request: Request, database: Db, job: int) -> Response:
    jobs = load_operations()["job"].execute(database, job=job).to_records()
    return render_page(request, "jobs.html", jobs=jobs, is_single_job=True)
