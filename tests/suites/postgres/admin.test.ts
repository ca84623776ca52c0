import { expect, test } from 'vitest';
import { adminGateway, send } from '../../support/admin.ts';
import { scriptedModel } from '../../support/model.ts';
import { usePostgres } from './server.ts';

const { postgres } = usePostgres();

test('the admin API reads PostgreSQL, and is not ready while that is away', async () => {
  const model = await scriptedModel({ text: 'Figures', usage: [100, 20] });
  const env = { ERRAND_DATABASE_URL: await postgres.newDatabase() };
  const { as, apply, run, url } = await adminGateway({ 'config.yaml': model.config }, env);
  await apply({ name: 'report', prompt: 'Report.', accept: { by: 'operator' } });
  const [id, { get }] = [await run('report'), await as('operator')];
  expect((await get('/api/attention')).json.concerns).toMatchObject([{ kind: 'awaiting_acceptance' }]);
  expect((await get('/api/jobs?search=POR')).json.jobs).toMatchObject([{ recent: [{ run: id }] }]);
  const { days } = (await get('/api/activity?days=2')).json;
  expect(days.reduce((sum, { tokens }) => sum + tokens.input, 0)).toBe(100);
  expect(days.flatMap(({ outcomes }) => Object.entries(outcomes))).toEqual([['waiting', 1]]);
  const { text } = await get('/metrics');
  expect(text).toContain('errand_job_runs_open{outcome="waiting"} 1\n');
  expect(text).toContain('errand_jobs{state="on_request"} 1\n');
  expect(text).toMatch(/_last_run_timestamp_seconds\{job_name="report",outcome="waiting"\} \d{10}/);
  for (const path of [`runs/${id}`, `runs/${id}/outputs`, `runs/${id}/transcript`, 'board', 'conversations'])
    expect((await get(`/api/${path}`)).status, path).toBe(200);

  const readiness = async () => (await send(`${url}/readyz`)).status;
  await postgres.stop({ crash: true });
  expect([await readiness(), (await get('/api/jobs')).status]).toEqual([503, 503]);
  await postgres.start();
  await expect.poll(readiness).toBe(200);
});
